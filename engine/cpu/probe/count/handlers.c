/* Follows a thread into its signal handlers, and out of them. */
#include "frames.h"

/* Bytes, with which a signal handler makes up a call. */
#define MOST_PUSHED 512

void handlers_leave_outside(Core *core, uint64_t sp)
{
    for (Interruption *inner; (inner = core->stack->interruption);) {
        if (inner->lowest_sp <= sp && sp <= inner->highest_sp)
            return;
        pop_to(core, inner->depth);
        stack_forget_interruption(core->stack);
    }
}

Counter handlers_end(Core *core)
{
    Stack *stack = core->stack;
    Interruption inner = *stack->interruption;
    stack_forget_interruption(stack);
    pop_to(core, inner.depth);
    stack->pending = inner.pending;
    stack->sp = inner.sp;
    return inner.previous;
}

bool handlers_is_back(const Stack *stack, uint64_t pc, uint64_t sp)
{
    if (!stack->interruption)
        return false;
    const CallFrame *frame = &stack->frames[stack->interruption->depth];
    /* After a call that a handler has slipped in, some instructions may start again. */
    return frame->sp == sp && (frame->return_pc == pc || !frame->adrift);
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
        stack->previous = handlers_end(core);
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
