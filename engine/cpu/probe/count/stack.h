/* A shadow of one call stack: a thread's, or a coroutine's. calls.c keeps it up to date. */
#pragma once
#include "../unicorn/library.h"
#include "counter.h"

/* A stack begins with a FRAME_ROOT, which has no caller. A FRAME_SIGNAL has the PC and SP of the
 * code that was interrupted.
 */
typedef enum { FRAME_CALL, FRAME_RESOLVER, FRAME_SIGNAL, FRAME_ROOT } FrameKind;

typedef struct {
    uint64_t return_pc;
    /* As the callee found it. */
    uint64_t sp;
    /* The caller's. A function is known by its entry block. */
    uint32_t context, function;
    /* The function that was called, before any tail call. */
    uint32_t called;
    uint32_t call_block_id;
    /* A FrameKind. */
    uint8_t kind;
    /* Whether an interpreter runs the callee. Then `return_pc` may be 0. */
    bool interpreted;
    /* Whether the callee has taken SP to another stack, so that the frames after this are there. */
    bool adrift;
} CallFrame;

/* A call whose callee is not reached yet, since stubs or the lazy resolver come first. */
typedef struct {
    bool open, lazy;
    /* Stays when the callee is reached. */
    uint32_t block_id;
} Pending;

/* What a signal handler set aside. */
typedef struct Interruption {
    struct Interruption *outer;
    size_t depth;
    /* The handler runs for as long as SP is between these. */
    uint64_t lowest_sp, highest_sp;
    /* The stack's own `sp`, `previous` and `pending`. */
    uint64_t sp;
    Counter previous;
    Pending pending;
} Interruption;

/* A thread's outermost call of the allocator, while it lasts. */
typedef struct {
    /* An ALLOCATOR_. */
    int action;
    uint32_t context_id, call_block_id;
    size_t depth;
    uint64_t return_pc, size, pointer, arena;
    /* Its id as data; 0 for a `free`, and once the call has ended. */
    uint16_t site;
} HeapCall;

/* Python hears of it when the stack gets shallower than `depth`. */
typedef struct {
    size_t depth;
    /* Python's name for the call that it waits for, or 0. */
    uint64_t token;
    /* Python's depths count the outer frames that the stack has lost. */
    size_t lost;
    /* If not 0, the calls deeper than this have not ended, but go on as a stack of their own. */
    size_t handed_on;
} Watched;

/* What the kernel does for a thread. */
typedef struct {
    /* The work with which it entered the kernel, or NO_ID while it runs its own code. */
    uint32_t entry, entry_block_id;
    /* Of its whole life, traced or not. */
    uint64_t work, faults;
} InKernel;

typedef struct {
    CallFrame *frames;
    size_t depth, capacity;
    /* SP at the latest step, and before the latest function went adrift. */
    uint64_t sp, left_sp;
    /* While the thread does not run: its context, and a copy of its last block's counter. */
    uint32_t context, function;
    Counter previous;
    Pending pending;
    Interruption *interruption;
    Watched watched;
    /* Whether the processor has stopped before a watched cold block, which it has yet to run. */
    bool stopped_at_piece;
    HeapCall heap_call;
    InKernel kernel;
    /* Null, or what the reader of an interpreter's frames keeps. It is then shown every step. */
    void *interpreter;
    size_t interpreter_bytes;
} Stack;

/* A copy of `parent`, or an empty stack if that is null. */
Stack *stack_new(const Stack *parent);
void stack_free(Stack *stack);
/* For one more frame. A stack that is too deep loses its outer half. */
void stack_make_room(Stack *stack) __attribute__((cold));
void stack_forget_interruption(Stack *stack);
/* It acts on the stack's own `context`. */
void stack_pop_to(Stack *stack, size_t depth);
/* A copy that begins with the frame at `depth`. It may take over the watch on those calls. */
Stack *stack_split(Stack *stack, size_t depth, bool hands_on);
/* Each gets the other's calls, and keeps what is the thread's. */
void stack_exchange(Stack *one, Stack *other);
/* The innermost calls that share a stack have been moved by so many bytes. */
void stack_shift(Stack *stack, uint64_t bytes);
/* Whether one may stand for the other. */
bool stack_equals(const Stack *one, const Stack *other);
size_t stack_bytes(const Stack *stack);
/* New bytes are 0. With none, `interpreter` is null. */
void stack_resize_interpreter(Stack *stack, size_t bytes);

/* What a call pushes. */
static inline unsigned call_bytes(void)
{
    return lib.isa->link == LINKS_ON_STACK ? lib.isa->register_bits / 8 : 0;
}

/* A return may pop its address, and on i386 that of a result. */
static inline bool frame_returns_to(const CallFrame *frame, uint64_t pc, uint64_t sp)
{
    return pc == frame->return_pc && sp - frame->sp <= 8;
}

/* Null if there is no frame. */
static inline CallFrame *stack_top(const Stack *stack)
{
    return stack->depth ? &stack->frames[stack->depth - 1] : NULL;
}
