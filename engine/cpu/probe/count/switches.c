/* Follows a thread from one stack to another.
 *
 * A function that loads SP with an address outside its frame is *adrift*. What it calls then is
 * nested under it as usual. When it returns or jumps, the thread *lands*: in a frame of its own
 * stack, in one of a parked stack, or on a new stack. Stacks are freed, reused, moved, and copied
 * in and out of one place, so the return addresses in the guest's memory decide between them.
 */
#include "count.h"

/* In bytes. So far may a function's SP be from that of its call, for the arguments. */
#define ARGUMENTS 64
/* A function that lowers SP by no more than this stays on its stack. */
#define LEAST_DROP 256
/* So does one that lowers it by less than this, unless there is a stack to land on. */
#define SMALLEST_STACK 4096
/* What the frame of a function that switches stacks may take. */
#define SMALL_FRAME 1024
/* A frame so large may be room for a coroutine. */
#define LARGE_FRAME 8192
/* A return address lies so near one end of its frame. */
#define SAVED_REGISTERS 256

/* Frames that are enough to confirm a stack that has not moved. */
#define ENOUGH_FRAMES 64
#define CONFIRMED SIZE_MAX

typedef enum { OUTSIDE, IN_FRAME, AT_CALL, AT_RETURN } Fit;

/* How a landing fits one stack. */
typedef struct {
    Fit fit;
    /* Of the function in which it lands. */
    size_t depth;
    /* How many of the frames above that one the memory bears out, or CONFIRMED for all. */
    size_t agreed;
    /* How far the stack has moved. */
    uint64_t shift;
    /* Null for the thread's own. */
    Parked *parked;
} Landing;

static uint64_t distance(uint64_t one, uint64_t other)
{
    return one > other ? one - other : other - one;
}

void switches_note_load(Stack *stack, uint64_t sp)
{
    CallFrame *top = stack_top(stack);
    /* An interpreter's frames are its reader's affair. */
    if (!top || top->adrift || top->interpreted)
        return;
    if (sp + LEAST_DROP < stack->sp || sp > top->sp + ARGUMENTS) {
        top->adrift = true;
        stack->left_sp = stack->sp;
    }
}

static Landing locate(const Stack *stack, uint64_t pc, uint64_t sp)
{
    Landing best = {OUTSIDE};
    const CallFrame *frames = stack->frames, *top = stack_top(stack);
    if (top && sp <= top->sp && sp + LEAST_DROP >= stack->sp)
        best = (Landing){AT_CALL, stack->depth};
    uint64_t nearest = ARGUMENTS;
    for (size_t depth = stack->depth; depth--;) {
        const CallFrame *call = &frames[depth];
        if (frame_returns_to(call, pc, sp))
            return (Landing){AT_RETURN, depth};
        uint64_t off = distance(sp, call->sp + call_bytes());
        /* Below its SP may be a new stack in the callee's frame, or the arguments of `setjmp`. */
        bool is_above = sp + 4 * call_bytes() >= call->sp;
        if (off <= nearest && is_above && call->kind != FRAME_ROOT) {
            best = (Landing){AT_CALL, depth};
            nearest = off;
        } else if (best.fit == AT_CALL) {
            if (off > ARGUMENTS)
                break;
        } else if (depth && sp < call[-1].sp) {
            if (call[-1].adrift && call[-1].sp - sp <= SMALL_FRAME)
                best = (Landing){AT_CALL, depth};
            else if (!call[-1].adrift && sp >= call->sp)
                best = (Landing){IN_FRAME, depth};
        }
    }
    /* Where the stack began, only a new one can. */
    bool is_at_root = top && frames->kind == FRAME_ROOT && sp - frames->sp <= ARGUMENTS;
    return is_at_root ? (Landing){OUTSIDE} : best;
}

static bool has_address(PageTable *pages, uint64_t start, size_t bytes, uint64_t pc)
{
    uint8_t copy[2 * SAVED_REGISTERS + sizeof pc];
    /* Without Thumb's bit, and a signature. */
    uint64_t mask = word_bytes() == 4 ? UINT32_MAX - 1 : (1ull << 48) - 2, word;
    if (!pages_peek(pages, start, copy, bytes))
        return false;
    for (size_t at = 0; at + word_bytes() <= bytes; at += word_bytes())
        if (memcpy(&word, copy + at, sizeof word), !((word ^ pc) & mask))
            return true;
    return false;
}

/* False if the callee's frame, which lies below `sp`, surely lacks the return address. */
static bool may_return_to(PageTable *pages, uint64_t sp, uint64_t frame_bytes, uint64_t pc)
{
    if (call_bytes())
        return has_address(pages, sp, call_bytes(), pc);
    return !frame_bytes || frame_bytes > 2 * SAVED_REGISTERS ||
           has_address(pages, sp - frame_bytes, frame_bytes, pc);
}

static size_t agreement(PageTable *pages, const Stack *stack, const Landing *landing)
{
    size_t depth = landing->depth, agreed = 0;
    /* Null for a function that was stopped at any point, perhaps before it saved its link. */
    const CallFrame *inner = depth < stack->depth ? &stack->frames[depth] : NULL;
    while (depth-- && (agreed < ENOUGH_FRAMES || landing->shift)) {
        const CallFrame *call = &stack->frames[depth];
        /* The frames from here on are on another stack. */
        if (call->adrift && (depth + 1 < landing->depth || landing->shift))
            break;
        if (call->interpreted)
            continue;
        bool is_plain = call->kind == FRAME_CALL && call->return_pc && !call->adrift;
        if (is_plain && inner && inner->kind == FRAME_CALL) {
            uint64_t sp = call->sp + landing->shift;
            if (!may_return_to(pages, sp, call->sp - inner->sp, call->return_pc))
                return agreed;
            agreed++;
        }
        inner = call;
    }
    return CONFIRMED;
}

static bool is_better(const Landing *one, const Landing *other)
{
    if ((one->agreed == CONFIRMED) != (other->agreed == CONFIRMED) || one->fit == other->fit)
        return one->agreed > other->agreed;
    return one->fit > other->fit;
}

static bool is_certain(const Landing *landing)
{
    return landing->agreed == CONFIRMED && (landing->fit == AT_RETURN || !landing->parked);
}

/* At the start of a function, a parked stack goes on only if that is to return in its place. */
static void try_in_place(Space *space, uint64_t pc, uint64_t sp, bool starts, Landing *best)
{
    for (uint64_t page = key_of_page(sp - ARGUMENTS); page <= key_of_page(sp + SMALL_FRAME); page++)
        EACH_PARKED(key, space->parking, page) {
            const Stack *stack = key->parked->stack;
            Landing landing = locate(stack, pc, sp);
            bool is_on_top = stack->depth > 1 && stack_top(stack)->sp == sp;
            if (landing.fit < (starts && !is_on_top ? AT_RETURN : AT_CALL))
                continue;
            landing.parked = key->parked;
            landing.agreed = agreement(&space->pages, stack, &landing);
            if ((landing.agreed || landing.fit == AT_RETURN) && is_better(&landing, best))
                *best = landing;
            if (is_certain(best))
                return;
        }
}

static bool try_moved(Space *space, const Stack *stack, Parked *parked, uint64_t sp, Landing *best)
{
    uint64_t shift = sp - call_bytes() - stack_top(stack)->sp;
    Landing landing = {AT_RETURN, stack->depth - 1, .shift = shift, .parked = parked};
    landing.agreed = agreement(&space->pages, stack, &landing);
    if (landing.agreed == CONFIRMED)
        *best = landing;
    return landing.agreed == CONFIRMED;
}

static Landing find(Space *space, const Stack *own, uint64_t pc, uint64_t sp, bool starts)
{
    Landing best = locate(own, pc, sp);
    /* Nothing jumps up the stack to the start of a function. */
    if (starts && best.fit != AT_RETURN && (best.fit == IN_FRAME || best.depth + 1 < own->depth))
        best.fit = OUTSIDE;
    if (best.fit >= AT_CALL)
        best.agreed = agreement(&space->pages, own, &best);
    /* One function cannot return to itself at another SP, so that is no landing in its frame. */
    bool returns = own->depth && stack_top(own)->return_pc == pc;
    if (returns && best.fit == AT_CALL && distance(sp, stack_top(own)->sp) > ARGUMENTS)
        best = (Landing){IN_FRAME, best.depth};
    if (!is_certain(&best))
        try_in_place(space, pc, sp, starts, &best);
    if (is_certain(&best) || (returns && try_moved(space, own, NULL, sp, &best)))
        return best;
    EACH_PARKED(key, space->parking, key_of_return(pc))
        if (try_moved(space, key->parked->stack, key->parked, sp, &best))
            break;
    return best;
}

/* Puts `next` in the place of the thread's stack. */
static void park(Space *space, Stack *stack, Stack *next)
{
    stack_exchange(stack, next);
    /* A coroutine whose first function has returned has only made the call that leaves it. */
    bool has_ended = !next->depth || (next->depth == 1 && next->frames->kind != FRAME_ROOT);
    if (!has_ended && next->frames->sp)
        parking_add(&space->parking, next);
    else
        stack_free(next);
}

/* Ends the calls that were made on other stacks than the one landed on. The first of them may have
 * begun a coroutine, which is parked as a stack of its own.
 */
static void leave_inner_stacks(Space *space, Stack *stack, size_t depth, uint64_t sp)
{
    for (; depth < stack->depth; depth++) {
        const CallFrame *call = &stack->frames[depth];
        if (!depth || distance(sp, call->sp) <= ARGUMENTS)
            continue;
        if (call[-1].adrift || call[-1].sp - call->sp >= LARGE_FRAME) {
            if (call[-1].kind != FRAME_SIGNAL)
                parking_add(&space->parking, stack_split(stack, depth, call[-1].adrift));
            stack_pop_to(stack, depth);
        }
    }
}

void switches_land(Space *space, Stack *stack, uint64_t pc, uint64_t sp, bool starts)
{
    CallFrame *top = stack_top(stack);
    bool adrift = !top || top->adrift, returns = top && top->return_pc == pc;
    if (top) {
        uint64_t left_sp = adrift ? stack->left_sp : stack->sp;
        stack->sp = top->sp - left_sp < LARGE_FRAME ? left_sp : top->sp;
        top->adrift = false;
        /* The outermost function of a stack has returned. */
        if (top->kind == FRAME_ROOT && distance(sp, top->sp) <= ARGUMENTS)
            return;
    }
    Landing landing = find(space, stack, pc, sp, starts);
    if (landing.parked) {
        park(space, stack, parking_take(space->parking, landing.parked));
    } else if (landing.fit == OUTSIDE) {
        if (adrift && (starts || returns || !top || distance(sp, stack->left_sp) >= SMALLEST_STACK))
            park(space, stack, stack_new(NULL));
        return;
    } else if (landing.fit == IN_FRAME &&
               (returns || sp - stack->frames[landing.depth].sp > SMALL_FRAME)) {
        /* A coroutine may have its stack within this frame, or share the stack by copying. */
        parking_add(&space->parking, stack_new(stack));
    }
    if (landing.shift)
        stack_shift(stack, landing.shift);
    leave_inner_stacks(space, stack, landing.depth, sp);
    if (landing.fit == AT_RETURN && landing.depth + 1 < stack->depth)
        stack_pop_to(stack, landing.depth + 1);
    if (stack->depth)
        stack_top(stack)->adrift = false;
}

void switches_park(Space *space, Stack *stack)
{
    park(space, stack, stack_new(NULL));
}
