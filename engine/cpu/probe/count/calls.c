/* Follows each thread's calls, from the way its blocks end. */
#include "frames.h"

#define RARELY static __attribute__((noinline))

RARELY int enter_for_first_time(Core *core, uint32_t call_block_id, const Counter *callee)
{
    uint32_t caller = core->context, id = callee->block.id;
    CallRow *row = ADD(core->profile->calls, CallRow, core->tid, caller, call_block_id, id);
    row->count = 1;
    core->context = row->callee_context_id = context_child(core->profile, caller, id);
    return callee->watch;
}

static inline int enter(Core *core, uint32_t call_block_id, const Counter *callee)
{
    uint32_t id = callee->block.id;
    core->stack->function = id;
    core->stack->pending.block_id = call_block_id;
    if (core->profile->counting_calls) {
        CallRow *row =
            FIND(core->profile->calls, CallRow, core->tid, core->context, call_block_id, id);
        if (unlikely(!row))
            return enter_for_first_time(core, call_block_id, callee);
        row->count++;
        core->context = row->callee_context_id;
    }
    return callee->watch;
}

/* Enters `next` from a call or a tail call, unless it is only a stub on the way. */
static inline int reach(Core *core, const Counter *next)
{
    uint32_t call_block_id = core->latest->block.id;
    if (next->role < ROLE_STUB)
        return enter(core, call_block_id, next);
    core->stack->pending = (Pending){true, next->role == ROLE_LAZY_STUB, call_block_id};
    return 0;
}

static int leave_stub(Core *core, const Counter *next, uint64_t sp)
{
    Stack *stack = core->stack;
    Pending pending = stack->pending;
    if (next->role >= ROLE_STUB) {
        stack->pending.lazy |= next->role == ROLE_LAZY_STUB;
        return 0;
    }
    stack->pending.open = false;
    CallFrame *top = stack_top(stack);
    if (pending.lazy)
        /* The resolver never returns, so its frame has room for the call that it is to finish. */
        push(core, pending.block_id, sp, next->block.id, FRAME_RESOLVER);
    else if (top && top->called == NO_ID)
        top->called = next->block.id;
    return enter(core, pending.block_id, next);
}

/* Drops the frames that a longjmp or an exception has left. */
static void unwind(Core *core, uint64_t sp, bool returning)
{
    Stack *stack = core->stack;
    size_t before = stack->depth;
    handlers_leave_outside(core, sp);
    size_t depth = stack->depth, floor = depth && !returning && stack->frames->kind == FRAME_ROOT;
    if (stack->interruption)
        floor = stack->interruption->depth + 1;
    while (depth > floor && stack->frames[depth - 1].sp < sp)
        depth--;
    /* Where a call pushes nothing, a function without a frame has its caller's SP. */
    if (lib.isa->link == LINKS_IN_REGISTER && (returning || depth < before) && depth > floor &&
        stack->frames[depth - 1].sp == sp)
        depth--;
    if (depth < stack->depth)
        pop_to(core, depth);
}

static void start_anew(Core *core, const Counter *next)
{
    Profile *profile = core->profile;
    core->stack->function = next->block.id;
    core->context = profile->counting_calls
                        ? context_child(profile, NO_ID, next->block.id)
                        : UNKNOWN_CONTEXT;
}

static int jump(Core *core, const Counter *next, uint64_t sp)
{
    Stack *stack = core->stack;
    if (unlikely(next->watch & WATCH_PIECE))
        return (stack->stopped_at_piece ^= 1) ? WATCH_CALL : 0;
    if (next->role == ROLE_NONE || next->block.id == stack->function)
        return 0;
    const CallFrame *top = stack_top(stack);
    if (top && top->interpreted)
        return 0;
    /* Without symbols, a function's cold part looks like another function, but for its SP. */
    if (next->role == ROLE_UNNAMED_FUNCTION && top && top->kind != FRAME_ROOT && top->sp != sp)
        return 0;
    return reach(core, next);
}

/* The thread's first block, or a coroutine's. */
static int begin_stack(Core *core, const Counter *next, uint64_t sp)
{
    push(core, 0, sp, next->block.id, FRAME_ROOT);
    start_anew(core, next);
    return next->watch;
}

static void count_call(Core *core, uint32_t caller, uint32_t call_block_id)
{
    CallRow *row = FIND_OR_ADD(core->profile->calls, CallRow, core->tid, caller, call_block_id,
                               core->stack->function);
    row->callee_context_id = core->context;
    row->count++;
}

/* Gives false if it is a new stack. */
static bool land(Core *core, uint64_t pc, const Counter *next, uint64_t sp)
{
    Stack *stack = core->stack;
    uint32_t caller = stack->context = core->context;
    switches_land(core->space, stack, pc, sp, next->role);
    core->context = stack->context;
    calls_settle(core);
    if (stack->function != NO_ID)
        return true;
    begin_stack(core, next, sp);
    if (next->role && core->profile->counting_calls)
        count_call(core, caller, core->latest->block.id);
    return false;
}

INLINE int step(Core *core, uint64_t pc, const Counter *next, uint64_t sp);

RARELY int go_on(Core *core, uint64_t pc, const Counter *next, uint64_t sp)
{
    Counter *latest = core->latest, previous = handlers_end(core);
    core->latest = &previous;
    int watch = step(core, pc, next, sp);
    core->latest = latest;
    return watch;
}

/* A return, or a jump through a pointer, that is not plainly the top frame's. */
static int leap(Core *core, uint64_t pc, const Counter *next, uint64_t sp)
{
    Stack *stack = core->stack;
    uint8_t ending = core->latest->ending;
    bool returning = ending & BRANCH_RETURN;
    const CallFrame *top = stack_top(stack);
    if (top && top->kind == FRAME_RESOLVER && sp >= top->sp) {
        stack->pending = (Pending){true, false, top->return_pc};
        pop_to(core, stack->depth - 1);
        return leave_stub(core, next, sp);
    }
    bool may_switch = top ? top->adrift || (returning && (sp >= top->sp || pc == top->return_pc))
                          : returning || ending & ENDING_LOADS_SP;
    if (may_switch && !(top && top->interpreted) && !land(core, pc, next, sp))
        return next->watch;
    if (handlers_is_back(stack, pc, sp))
        return go_on(core, pc, next, sp);
    size_t depth = stack->depth;
    if (depth && frame_returns_to(stack_top(stack), pc, sp)) {
        pop_to(core, depth - 1);
        return 0;
    }
    unwind(core, sp, returning);
    if (stack->function == NO_ID)
        start_anew(core, next);
    /* A signal handler returns to the start of a function that nobody called. */
    return returning && stack->depth < depth ? 0 : jump(core, next, sp);
}

RARELY int rare_step(Core *core, uint64_t pc, const Counter *next, uint64_t sp)
{
    const Counter *previous = core->latest;
    if (core->stack->function == NO_ID)
        return begin_stack(core, next, sp);
    if (previous->ending & ENDING_LOADS_SP)
        switches_note_load(core->stack, sp);
    bool taken = pc != previous->block.end || !(previous->block.branch & BRANCH_CONDITIONAL);
    if (previous->ending & (BRANCH_RETURN | BRANCH_INDIRECT) && taken)
        return leap(core, pc, next, sp);
    return jump(core, next, sp);
}

INLINE int step(Core *core, uint64_t pc, const Counter *next, uint64_t sp)
{
    Stack *stack = core->stack;
    const Block *from = &core->latest->block;
    uint8_t ending = core->latest->ending;
    if (stack->pending.open)
        return leave_stub(core, next, sp);
    if (ending & BRANCH_CALL) {
        if (unlikely(ending & ENDING_LOADS_SP))
            switches_note_load(stack, sp);
        /* Not taken, or made only to read PC. */
        if (unlikely(pc == from->end) && (!next->role || from->branch & BRANCH_CONDITIONAL))
            return 0;
        push(core, from->end, sp, next->role < ROLE_STUB ? next->block.id : NO_ID, FRAME_CALL);
        return reach(core, next);
    }
    if (ending & (BRANCH_RETURN | BRANCH_INDIRECT) && stack->depth) {
        CallFrame *top = stack_top(stack);
        if (top->kind == FRAME_CALL && frame_returns_to(top, pc, sp)) {
            pop_to(core, stack->depth - 1);
            return 0;
        }
        /* A switch, an interpreter's dispatch, or a tail call through a pointer. */
        if (top->kind == FRAME_CALL && sp <= top->sp && ending == BRANCH_INDIRECT && !top->adrift)
            return jump(core, next, sp);
    }
    return rare_step(core, pc, next, sp);
}

static int watched_return(const Stack *stack)
{
    return stack->depth < stack->watched.depth ? WATCH_RETURN : 0;
}

/* The function never returns, and runs on a stack that nothing comes back to. Meanwhile another
 * thread may go on with its caller.
 */
static void leave_stack(Core *core, const Counter *function, bool keeps_context)
{
    Stack *stack = core->stack;
    stack->context = core->context;
    switches_park(core->space, stack);
    push(core, 0, 0, function->block.id, FRAME_ROOT);
    stack->function = function->block.id;
    if (!keeps_context)
        start_anew(core, function);
}

RARELY int attend(Core *core, uint64_t pc, const Counter *next, int watch)
{
    Stack *stack = core->stack;
    if (stack->depth < stack->heap_call.depth)
        allocators_leave(core, pc);
    if (watch & ~WATCH_BITS)
        allocators_enter(core, watch & ~WATCH_BITS);
    if (watch & (WATCH_YIELD | WATCH_GROW))
        leave_stack(core, next, watch & WATCH_GROW);
    if (watch & WATCH_ONCE)
        ((Counter *)next)->watch = 0;
    return (watch & WATCH_BITS & ~(WATCH_YIELD | WATCH_GROW | WATCH_ONCE)) | watched_return(stack);
}

int calls_step(Core *core, uint64_t pc, const Counter *next)
{
    uint64_t sp = register_value(core->registers.sp);
    int watch = step(core, pc, next, sp);
    Stack *stack = core->stack;
    stack->sp = sp;
    bool wanted = watch | stack->watched.depth | stack->heap_call.depth;
    return unlikely(wanted) ? attend(core, pc, next, watch) : 0;
}

void calls_push_interpreted(Core *core, uint64_t sp, uint32_t block_id)
{
    push(core, 0, sp, block_id, FRAME_CALL);
    stack_top(core->stack)->interpreted = true;
}

void calls_enter(Core *core, uint32_t call_block_id, uint32_t block_id)
{
    enter(core, call_block_id, &(Counter){.block.id = block_id});
}

int calls_leave_to(Core *core, size_t depth)
{
    if (depth < core->stack->depth)
        pop_to(core, depth);
    return watched_return(core->stack);
}

void calls_count_latest(Core *core)
{
    Profile *profile = core->profile;
    const Context *contexts = (const Context *)profile->contexts.rows;
    uint32_t caller = profile->counting_calls ? contexts[core->context].parent_id : NO_ID;
    if (caller != NO_ID)
        count_call(core, caller, core->stack->pending.block_id);
}
