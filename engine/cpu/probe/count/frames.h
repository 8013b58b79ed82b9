/* Frames come and go on the running stack. */
#pragma once
#include "count.h"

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
