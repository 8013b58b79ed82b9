/* A shadow of each thread's call stack, kept from the way its blocks end. */
#pragma once
#include "heap.h"

typedef ROW {
    uint32_t tid, caller_context_id, call_block_id, callee_block_id, callee_context_id;
    uint64_t count;
} CallRow;

typedef enum { FRAME_CALL, FRAME_RESOLVER, FRAME_SIGNAL } FrameKind;

typedef struct {
    uint64_t return_pc;
    /* As the callee found it. */
    uint64_t sp;
    /* The caller's. A function is known by its entry block. */
    uint32_t context, function;
    /* The function that was called, before any tail call. */
    uint32_t called;
    FrameKind kind;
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
} Stack;

extern Table calls;
/* The running thread's. */
extern Stack *stack;
/* Whether contexts and calls are counted. The stack is followed either way. */
extern bool counting_calls;
extern GuestRegister stack_pointer;

Stack *stack_new(const Stack *parent);
void stack_free(Stack *old);
/* Gives contexts to the frames that were entered while none were kept. */
void stack_resolve(void);

/* A counter's `ending`. */
uint8_t calls_ending(uint8_t branch, uint8_t role);

/* Follows the step from `previous` to `next`, at `pc`. Gives the `Watch` bits that it set off. */
int calls_step(const Counter *previous, const Counter *next, uint64_t pc);

/* Counts the call that was just followed, for tracing that it switched on. */
void calls_count_latest(void);

/* These act on `stack->previous`, so only between runs. */
void calls_enter_handler(uint64_t pc, uint64_t lowest_sp, uint64_t highest_sp);
void calls_leave_handler(uint64_t pc);

enum { WATCH_CALL = 1, WATCH_RETURN = 2 };
