#include "stack.h"

/* Twice what fits on a stack of 8 MiB. A program may make calls that never return. */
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
    new->watched = (Watched){0};
    new->kernel = (InKernel){.entry = NO_ID};
    new->capacity = new->depth + 8;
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

static size_t less(size_t depth, size_t dropped)
{
    return depth > dropped ? depth - dropped : 0;
}

static void drop_outer(Stack *stack, size_t dropped)
{
    stack->depth -= dropped;
    memmove(stack->frames, stack->frames + dropped, stack->depth * sizeof *stack->frames);
    for (Interruption **link = &stack->interruption, *at; (at = *link);) {
        if ((at->depth = less(at->depth, dropped))) {
            link = &at->outer;
        } else {
            *link = at->outer;
            free(at);
        }
    }
    stack->heap_call.depth = less(stack->heap_call.depth, dropped);
    stack->watched.depth = less(stack->watched.depth, dropped);
    stack->watched.lost += dropped;
    stack_resize_interpreter(stack, 0);
}

void stack_make_room(Stack *stack)
{
    if (stack->depth < MAX_DEPTH) {
        stack->capacity = 2 * stack->depth + 8;
        stack->frames = reallocate(stack->frames, stack->capacity * sizeof *stack->frames);
        return;
    }
    drop_outer(stack, stack->depth / 2);
}

void stack_pop_to(Stack *stack, size_t depth)
{
    while (stack->interruption && stack->interruption->depth >= depth)
        stack_forget_interruption(stack);
    stack->depth = depth;
    stack->function = stack->frames[depth].function;
    stack->context = stack->frames[depth].context;
}

Stack *stack_split(Stack *stack, size_t depth, bool hands_on)
{
    Stack *inner = stack_new(stack);
    if (hands_on && stack->watched.depth > depth) {
        inner->watched = stack->watched;
        stack->watched.handed_on = stack->watched.lost + depth;
    }
    drop_outer(inner, depth);
    inner->frames->kind = FRAME_ROOT;
    inner->frames->return_pc = 0;
    inner->frames->function = NO_ID;
    for (size_t i = 0; i < inner->depth; i++)
        inner->frames[i].context = UNKNOWN_CONTEXT;
    inner->context = UNKNOWN_CONTEXT;
    return inner;
}

void stack_exchange(Stack *one, Stack *other)
{
    Stack thread = *one;
    *one = *other;
    *other = thread;
    one->previous = thread.previous;
    one->kernel = thread.kernel;
}

void stack_shift(Stack *stack, uint64_t bytes)
{
    size_t depth = stack->depth;
    while (depth && !stack->frames[depth - 1].adrift)
        stack->frames[--depth].sp += bytes;
    for (Interruption *at = stack->interruption; at && at->depth >= depth; at = at->outer) {
        at->highest_sp += bytes;
        at->sp += bytes;
    }
}

static bool is_plain(const Stack *stack)
{
    return !stack->interruption && !stack->watched.depth && !stack->heap_call.depth &&
           !stack->interpreter;
}

bool stack_equals(const Stack *one, const Stack *other)
{
    bool equal = one->depth == other->depth && one->function == other->function &&
                 is_plain(one) && is_plain(other);
    for (size_t i = one->depth; equal && i--;) {
        const CallFrame *a = &one->frames[i], *b = &other->frames[i];
        equal = a->return_pc == b->return_pc && a->sp == b->sp && a->function == b->function &&
                a->called == b->called;
    }
    return equal;
}

size_t stack_bytes(const Stack *stack)
{
    return sizeof *stack + stack->capacity * sizeof *stack->frames + stack->interpreter_bytes;
}
