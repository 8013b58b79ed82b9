#include "stack.h"

/* Twice what fits on a stack of 8 MiB. Coroutines can leave frames that never return. */
#define MAX_DEPTH (1 << 21)

Stack *stack_new(const Stack *parent)
{
    Stack *new = allocate(sizeof *new);
    if (!parent) {
        new->context = UNKNOWN_CONTEXT;
        new->function = new->previous.block.id = NO_ID;
        new->previous.ending = ENDING_OTHER;
        new->kernel.entry = NO_ID;
        return new;
    }
    *new = *parent;
    new->watched_depth = 0;
    new->kernel = (InKernel){.entry = NO_ID};
    new->capacity = new->depth + 16;
    new->frames = allocate(new->capacity * sizeof *new->frames);
    if (new->depth)
        memcpy(new->frames, parent->frames, new->depth * sizeof *new->frames);
    if (parent->interpreter)
        new->interpreter =
            memcpy(allocate(new->interpreter_bytes), parent->interpreter, new->interpreter_bytes);
    for (Interruption **link = &new->interruption; *link; link = &(*link)->outer)
        *link = memcpy(allocate(sizeof **link), *link, sizeof **link);
    return new;
}

void stack_forget_interruption(Stack *stack)
{
    Interruption *inner = stack->interruption;
    stack->interruption = inner->outer;
    free(inner);
}

void stack_resize_interpreter(Stack *stack, size_t bytes)
{
    void *old = stack->interpreter;
    size_t kept = bytes < stack->interpreter_bytes ? bytes : stack->interpreter_bytes;
    stack->interpreter = bytes ? allocate(bytes) : NULL;
    stack->interpreter_bytes = bytes;
    if (kept)
        memcpy(stack->interpreter, old, kept);
    free(old);
}

void stack_free(Stack *stack)
{
    free(stack->interpreter);
    while (stack->interruption)
        stack_forget_interruption(stack);
    free(stack->frames);
    free(stack);
}

void stack_make_room(Stack *stack)
{
    if (stack->depth < MAX_DEPTH) {
        stack->capacity = 2 * stack->depth + 64;
        stack->frames = reallocate(stack->frames, stack->capacity * sizeof *stack->frames);
        return;
    }
    while (stack->interruption)
        stack_forget_interruption(stack);
    size_t dropped = stack->depth / 2;
    stack->depth -= dropped;
    memmove(stack->frames, stack->frames + dropped, stack->depth * sizeof *stack->frames);
    stack->heap_call.depth = 0;
    stack->watched_depth = stack->watched_depth ? stack->depth + 2 : 0;
}
