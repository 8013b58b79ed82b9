/* Follows each thread's calls, from the way its blocks end. */
#include "count.h"

#define RARELY static __attribute__((noinline))
/* Bytes, with which a signal handler makes up a call. */
#define MOST_PUSHED 512

static uint32_t child_of(Core *core, uint32_t parent, uint32_t function)
{
    return function == NO_ID ? parent : context_child(core->profile, parent, function);
}

void calls_settle(Core *core)
{
    Stack *stack = core->stack;
    if (!core->profile->counting_calls) {
        core->context = UNKNOWN_CONTEXT;
        return;
    }
    if (core->context != UNKNOWN_CONTEXT || stack->function == NO_ID)
        return;
    uint32_t reached = NO_ID;
    for (size_t i = 0; i < stack->depth; i++) {
        CallFrame *frame = &stack->frames[i];
        if (frame->context == UNKNOWN_CONTEXT)
            frame->context = child_of(core, reached, frame->function);
        reached = child_of(core, frame->context, frame->called);
    }
    core->context = child_of(core, reached, stack->function);
}

/* Whether a full tree had no room for the function, whose context this should be. */
static bool was_refused(const Profile *profile, uint32_t context, uint32_t function)
{
    const Context *row = (const Context *)profile->contexts.rows + context;
    return function != NO_ID &&
           (row->entry_block_id != function || (row->interpreted && row->parent_id == NO_ID));
}

bool calls_admit(Core *core)
{
    Profile *profile = core->profile;
    Stack *stack = core->stack;
    size_t limit = profile->context_limit, before = profile->contexts.length;
    if (!profile->counting_calls || before < limit)
        return false;
    bool refused = false;
    for (CallFrame *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
        if ((refused = refused || was_refused(profile, frame->context, frame->function)))
            frame->context = UNKNOWN_CONTEXT;
    if (refused || was_refused(profile, core->context, stack->function))
        core->context = UNKNOWN_CONTEXT;
    profile->context_limit = NO_ID;
    calls_settle(core);
    profile->context_limit = limit;
    return profile->contexts.length > before;
}

static inline void push(Core *core, uint64_t return_pc, uint64_t sp, uint32_t called,
                        FrameKind kind)
{
    Stack *stack = core->stack;
    if (unlikely(stack->depth == stack->capacity))
        stack_make_room(stack);
    stack->frames[stack->depth++] = (CallFrame){
        return_pc, sp, core->context, stack->function, called, core->latest->block.id, kind};
}

static inline void pop_to(Core *core, size_t depth)
{
    Stack *stack = core->stack;
    stack->depth = depth;
    stack->function = stack->frames[depth].function;
    core->context = core->profile->counting_calls ? stack->frames[depth].context : UNKNOWN_CONTEXT;
}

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

static void leave_handlers_outside(Core *core, uint64_t sp)
{
    for (Interruption *inner; (inner = core->stack->interruption);) {
        if (inner->lowest_sp <= sp && sp <= inner->highest_sp)
            return;
        pop_to(core, inner->depth);
        stack_forget_interruption(core->stack);
    }
}

/* Drops the frames that a longjmp or an exception has left. */
static void unwind(Core *core, uint64_t sp, bool returning)
{
    Stack *stack = core->stack;
    size_t before = stack->depth;
    leave_handlers_outside(core, sp);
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

/* Gives the latest block before the interruption, from which a step is still to be taken. */
static Counter end_interruption(Core *core)
{
    Stack *stack = core->stack;
    Interruption inner = *stack->interruption;
    stack_forget_interruption(stack);
    pop_to(core, inner.depth);
    stack->pending = inner.pending;
    stack->sp = inner.sp;
    return inner.previous;
}

INLINE int step(Core *core, uint64_t pc, const Counter *next, uint64_t sp);

/* Whether the thread is back in the code that was interrupted, and not by `sigreturn`. After a call
 * that a handler has slipped in, that may start some instructions again.
 */
static bool is_back(const Stack *stack, uint64_t pc, uint64_t sp)
{
    const CallFrame *frame = stack->interruption ? &stack->frames[stack->interruption->depth] : NULL;
    return frame && frame->sp == sp && (frame->return_pc == pc || !frame->adrift);
}

RARELY int go_on(Core *core, uint64_t pc, const Counter *next, uint64_t sp)
{
    Counter *latest = core->latest, previous = end_interruption(core);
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
    if (is_back(stack, pc, sp))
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

/* The next block is called from the innermost interruption. */
static void call_unasked(Core *core)
{
    push(core, 0, register_value(core->registers.sp), NO_ID, FRAME_CALL);
    core->stack->previous = (Counter){.block.id = NO_ID, .ending = ENDING_OTHER};
    core->stack->pending = (Pending){true, false, NO_ID};
}

void calls_enter_handler(Core *core, uint64_t pc, uint64_t sp, uint64_t lowest_sp,
                         uint64_t highest_sp)
{
    Stack *stack = core->stack;
    if (stack->function == NO_ID)
        return;
    push(core, pc, sp, NO_ID, FRAME_SIGNAL);
    stack_top(stack)->adrift = true;
    Interruption *inner = allocate(sizeof *inner);
    *inner = (Interruption){stack->interruption, stack->depth - 1, lowest_sp,     highest_sp,
                            stack->sp,           stack->previous,  stack->pending};
    stack->interruption = inner;
    call_unasked(core);
}

void calls_leave_handler(Core *core, uint64_t pc)
{
    Stack *stack = core->stack;
    Interruption *inner = stack->interruption;
    CallFrame *frame = inner ? &stack->frames[inner->depth] : NULL;
    uint64_t sp = register_value(core->registers.sp);
    if (frame && sp == frame->sp) {
        stack->previous = end_interruption(core);
        if (pc == frame->return_pc)
            return;
    } else if (frame && frame->sp - sp <= MOST_PUSHED) {
        /* The handler has slipped in a call, as Go does to preempt. */
        if (stack->depth > inner->depth + 1)
            pop_to(core, inner->depth + 1);
        frame->adrift = false;
        inner->lowest_sp = 0;
        inner->highest_sp = sp;
        return call_unasked(core);
    } else if (stack->depth) {
        stack_top(stack)->adrift = true;
        stack->left_sp = frame ? frame->sp : stack->sp;
    }
    /* The handler sent the thread elsewhere: perhaps up the stack, or to another. */
    stack->previous = (Counter){.block.id = NO_ID, .ending = BRANCH_INDIRECT};
    stack->pending.open = false;
}

void calls_count_latest(Core *core)
{
    Profile *profile = core->profile;
    const Context *contexts = (const Context *)profile->contexts.rows;
    uint32_t caller = profile->counting_calls ? contexts[core->context].parent_id : NO_ID;
    if (caller != NO_ID)
        count_call(core, caller, core->stack->pending.block_id);
}
