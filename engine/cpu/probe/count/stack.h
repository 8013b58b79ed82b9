/* A shadow of one thread's call stack. calls.c keeps it up to date. */
#pragma once
#include "counter.h"

typedef enum { FRAME_CALL, FRAME_RESOLVER, FRAME_SIGNAL } FrameKind;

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
    /* Whether an interpreter runs the callee. Then `return_pc` is 0. */
    bool interpreted;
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
    uint64_t pc;
    Counter previous;
    Pending pending;
} Interruption;

/* A thread's outermost call of the allocator, while it lasts. */
typedef struct {
    int allocator;
    uint32_t context_id, call_block_id;
    size_t depth;
    uint64_t return_pc, size, pointer;
    /* Its id as data; 0 for a `free`, and once the call has ended. */
    uint16_t site;
} HeapCall;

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
    /* While the thread does not run: its context, and a copy of its last block's counter. */
    uint32_t context, function;
    Counter previous;
    Pending pending;
    Interruption *interruption;
    /* Python hears of it when the stack gets shallower than this. */
    size_t watched_depth;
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
/* New bytes are 0. With none, `interpreter` is null. */
void stack_resize_interpreter(Stack *stack, size_t bytes);

/* Null if there is no frame. */
static inline CallFrame *stack_top(const Stack *stack)
{
    return stack->depth ? &stack->frames[stack->depth - 1] : NULL;
}
