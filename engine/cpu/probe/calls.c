#include "calls.h"

#include <stdlib.h>

#include "contexts.h"
#include "counts.h"

/* Twice what fits on a stack of 8 MiB. Coroutines can leave frames that never return. */
#define MAX_DEPTH (1 << 21)
/* An `ending` beside the branches: the block is a stub, or the thread has run none yet. */
#define ENDING_OTHER 0x10

Table calls = TABLE(CallRow, 4);
Stack *stack;
bool counting_calls;
/* Reads as 0 until the processor has booted. */
GuestRegister stack_pointer = {(const uint8_t *)&calls, 0};

Stack *stack_new(const Stack *parent)
{
    Stack *new = allocate(sizeof *new);
    if (!parent) {
        new->context = UNKNOWN_CONTEXT;
        new->function = new->previous.block_id = NO_ID;
        new->previous.ending = ENDING_OTHER;
        return new;
    }
    *new = *parent;
    new->watched_depth = 0;
    new->capacity = new->depth + 16;
    new->frames = allocate(new->capacity * sizeof *new->frames);
    if (new->depth)
        memcpy(new->frames, parent->frames, new->depth * sizeof *new->frames);
    for (Interruption **link = &new->interruption; *link; link = &(*link)->outer)
        *link = memcpy(allocate(sizeof **link), *link, sizeof **link);
    return new;
}

static void forget_interruption(Stack *of)
{
    Interruption *inner = of->interruption;
    of->interruption = inner->outer;
    free(inner);
}

void stack_free(Stack *old)
{
    while (old->interruption)
        forget_interruption(old);
    free(old->frames);
    free(old);
}

static uint32_t child_of(uint32_t parent, uint32_t function)
{
    return function == NO_ID ? parent : context_child(parent, function);
}

void stack_resolve(void)
{
    if (context != UNKNOWN_CONTEXT || !counting_calls || stack->function == NO_ID)
        return;
    uint32_t reached = NO_ID;
    for (CallFrame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
        if (frame->context == UNKNOWN_CONTEXT)
            frame->context = child_of(reached, frame->function);
        reached = child_of(frame->context, frame->called);
    }
    context = child_of(reached, stack->function);
}

static __attribute__((noinline, cold)) void make_room(void)
{
    if (stack->depth < MAX_DEPTH) {
        stack->capacity = 2 * stack->depth + 64;
        stack->frames = reallocate(stack->frames, stack->capacity * sizeof *stack->frames);
        return;
    }
    while (stack->interruption)
        forget_interruption(stack);
    size_t dropped = stack->depth / 2;
    stack->depth -= dropped;
    memmove(stack->frames, stack->frames + dropped, stack->depth * sizeof *stack->frames);
    stack->heap_call.depth = 0;
    stack->watched_depth = stack->watched_depth ? stack->depth + 2 : 0;
}

static inline void push(uint64_t return_pc, uint64_t sp, uint32_t called, FrameKind kind)
{
    if (unlikely(stack->depth == stack->capacity))
        make_room();
    stack->frames[stack->depth++] =
        (CallFrame){return_pc, sp, context, stack->function, called, kind};
}

static inline void pop_to(size_t depth)
{
    stack->depth = depth;
    stack->function = stack->frames[depth].function;
    context = counting_calls ? stack->frames[depth].context : UNKNOWN_CONTEXT;
}

static __attribute__((noinline)) int enter_for_first_time(uint32_t call_block_id,
                                                          const Counter *callee)
{
    CallRow *row = ADD(calls, CallRow, tid, context, call_block_id, callee->block_id);
    row->count = 1;
    context = row->callee_context_id = context_child(context, callee->block_id);
    return callee->watch;
}

static inline int enter(uint32_t call_block_id, const Counter *callee)
{
    stack->function = callee->block_id;
    stack->pending.block_id = call_block_id;
    if (counting_calls) {
        CallRow *row = FIND(calls, CallRow, tid, context, call_block_id, callee->block_id);
        if (unlikely(!row))
            return enter_for_first_time(call_block_id, callee);
        row->count++;
        context = row->callee_context_id;
    }
    return callee->watch;
}

/* Enters `next` from a call or a tail call, unless it is only a stub on the way. */
static inline int reach(uint32_t call_block_id, const Counter *next)
{
    if (next->role < ROLE_STUB)
        return enter(call_block_id, next);
    stack->pending = (Pending){true, next->role == ROLE_LAZY_STUB, call_block_id};
    return 0;
}

static int leave_stub(const Counter *next, uint64_t sp)
{
    Pending pending = stack->pending;
    if (next->role >= ROLE_STUB) {
        stack->pending.lazy |= next->role == ROLE_LAZY_STUB;
        return 0;
    }
    stack->pending.open = false;
    CallFrame *top = stack->depth ? &stack->frames[stack->depth - 1] : NULL;
    if (pending.lazy)
        /* The resolver never returns, so its frame has room for the call that it is to finish. */
        push(pending.block_id, sp, next->block_id, FRAME_RESOLVER);
    else if (top && top->called == NO_ID)
        top->called = next->block_id;
    return enter(pending.block_id, next);
}

static void leave_handlers_outside(uint64_t sp)
{
    for (Interruption *inner; (inner = stack->interruption);) {
        if (inner->lowest_sp <= sp && sp <= inner->highest_sp)
            return;
        pop_to(inner->depth);
        forget_interruption(stack);
    }
}

/* Drops the frames that a longjmp or an exception has left. */
static void unwind(uint64_t sp, bool returning)
{
    size_t before = stack->depth;
    leave_handlers_outside(sp);
    size_t depth = stack->depth, floor = stack->interruption ? stack->interruption->depth + 1 : 0;
    while (depth > floor && stack->frames[depth - 1].sp < sp)
        depth--;
    /* Where a call pushes nothing, a function without a frame has its caller's SP. */
    if (lib.target < TARGET_I386 && (returning || depth < before) && depth > floor &&
        stack->frames[depth - 1].sp == sp)
        depth--;
    if (depth < stack->depth)
        pop_to(depth);
}

static void start_anew(const Counter *next)
{
    stack->function = next->block_id;
    context = counting_calls ? context_child(NO_ID, next->block_id) : UNKNOWN_CONTEXT;
}

static int jump(const Counter *previous, const Counter *next, uint64_t sp)
{
    if (next->role == ROLE_NONE || next->block_id == stack->function)
        return 0;
    /* Without symbols, a function's cold part looks like another function, but for its SP. */
    if (next->role == ROLE_UNNAMED_FUNCTION && stack->depth &&
        stack->frames[stack->depth - 1].sp != sp)
        return 0;
    return reach(previous->block_id, next);
}

static __attribute__((noinline)) int rare_step(const Counter *previous, const Counter *next,
                                               uint64_t pc, uint64_t sp)
{
    if (stack->function == NO_ID) {
        start_anew(next);
        return next->watch;
    }
    if (previous->ending & (BRANCH_RETURN | BRANCH_INDIRECT) && pc != previous->end) {
        CallFrame *top = stack->depth ? &stack->frames[stack->depth - 1] : NULL;
        if (top && top->kind == FRAME_RESOLVER && sp >= top->sp) {
            stack->pending = (Pending){true, false, top->return_pc};
            pop_to(stack->depth - 1);
            return leave_stub(next, sp);
        }
        if (!top && previous->ending & BRANCH_RETURN) {
            start_anew(next);
            return 0;
        }
        size_t depth = stack->depth;
        unwind(sp, previous->ending & BRANCH_RETURN);
        /* A signal handler returns to the start of a function that nobody called. */
        if (previous->ending & BRANCH_RETURN && stack->depth < depth)
            return 0;
    }
    return jump(previous, next, sp);
}

static inline int step(const Counter *previous, const Counter *next, uint64_t pc)
{
    uint64_t sp = guest_register(stack_pointer);
    uint8_t ending = previous->ending;
    if (stack->pending.open)
        return leave_stub(next, sp);
    if (ending & BRANCH_CALL) {
        /* Not taken, or made only to read PC. */
        if (unlikely(pc == previous->end) && (!next->role || previous->branch & BRANCH_CONDITIONAL))
            return 0;
        push(previous->end, sp, next->role < ROLE_STUB ? next->block_id : NO_ID, FRAME_CALL);
        return reach(previous->block_id, next);
    }
    if (ending & (BRANCH_RETURN | BRANCH_INDIRECT) && stack->depth) {
        CallFrame *top = &stack->frames[stack->depth - 1];
        if (top->kind == FRAME_CALL && pc == top->return_pc && sp >= top->sp) {
            pop_to(stack->depth - 1);
            return 0;
        }
        /* A switch, an interpreter's dispatch, or a tail call through a pointer. */
        if (top->kind == FRAME_CALL && sp <= top->sp && ending & BRANCH_INDIRECT &&
            !stack->interruption)
            return jump(previous, next, sp);
    }
    return rare_step(previous, next, pc, sp);
}

static __attribute__((noinline)) int attend(int watch, uint64_t pc)
{
    if (stack->depth < stack->heap_call.depth)
        heap_leave(pc);
    if (watch >> ALLOCATOR_SHIFT)
        heap_enter(watch >> ALLOCATOR_SHIFT);
    return (watch & WATCH_CALL) | (stack->depth < stack->watched_depth ? WATCH_RETURN : 0);
}

int calls_step(const Counter *previous, const Counter *next, uint64_t pc)
{
    int watch = step(previous, next, pc);
    return unlikely(watch | stack->watched_depth | stack->heap_call.depth) ? attend(watch, pc) : 0;
}

void calls_enter_handler(uint64_t pc, uint64_t lowest_sp, uint64_t highest_sp)
{
    if (stack->function == NO_ID)
        return;
    push(0, highest_sp, NO_ID, FRAME_SIGNAL);
    Interruption *inner = allocate(sizeof *inner);
    *inner = (Interruption){stack->interruption, stack->depth - 1, lowest_sp, highest_sp, pc,
                            stack->previous,     stack->pending};
    stack->interruption = inner;
    push(0, guest_register(stack_pointer), NO_ID, FRAME_CALL);
    stack->previous = (Counter){.block_id = NO_ID, .ending = ENDING_OTHER};
    stack->pending = (Pending){true, false, NO_ID};
}

void calls_leave_handler(uint64_t pc)
{
    Interruption *inner = stack->interruption;
    if (!inner)
        return;
    pop_to(inner->depth);
    stack->pending = inner->pending;
    stack->previous = inner->previous;
    /* The handler sent the thread elsewhere, perhaps up the stack. */
    if (pc != inner->pc) {
        stack->previous = (Counter){.block_id = NO_ID, .ending = BRANCH_INDIRECT};
        stack->pending.open = false;
    }
    forget_interruption(stack);
}

void calls_count_latest(void)
{
    uint32_t caller = counting_calls ? contexts[context].parent_id : NO_ID;
    if (caller == NO_ID)
        return;
    CallRow *row = FIND_OR_ADD(calls, CallRow, tid, caller, stack->pending.block_id, stack->function);
    row->callee_context_id = context;
    row->count++;
}

uint8_t calls_ending(uint8_t branch, uint8_t role)
{
    return role >= ROLE_STUB ? ENDING_OTHER : branch & ~BRANCH_CONDITIONAL;
}
