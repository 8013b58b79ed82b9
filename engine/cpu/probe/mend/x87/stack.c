#include "stack.h"

static inline Step begin(const X86State *state)
{
    return (Step){state->x87_control};
}

static inline Float80 in_register(const X86State *state, Step *step, unsigned i)
{
    return unlikely(is_empty(state, i)) ? underflow(step) : st(state, i);
}

INLINE Float80 operand(const X86State *state, Step *step, Plan plan, unsigned i, Bits bits)
{
    return i == MEMORY ? x87_widen(step, plan.format, bits) : in_register(state, step, i);
}

/* Sets C2 for an angle that is left to the program to reduce. */
static bool is_too_wide(X86State *state, Float80 angle)
{
    bool wide = is_normal(angle) && exponent_of(angle) >= BIAS + 63;
    settle(state, wide ? C2 : 0, C1 | C2);
    return wide;
}

/* Not inlined, since the faster ones below would then make ready for it. */
__attribute__((noinline)) void x87_calculate(X86State *state, Plan plan, uint64_t low,
                                             uint64_t high, void *how)
{
    WAIT(state);
    Calculation *calculation = how;
    Step step = begin(state);
    Float80 a = operand(state, &step, plan, plan.first, (Bits){low});
    Float80 b = operand(state, &step, plan, plan.second, (Bits){low});
    if (plan.variant == OF_ANGLE && is_too_wide(state, a))
        return;
    Float80 result = step.raised & STACK_FAULT ? underflow(&step) : calculation(&step, a, b);
    unsigned conditions = C1;
    if (plan.variant == OF_REMAINDER)
        conditions = is_nan(result) || step.raised & ~step.control & EARLY ? C1 | C2 : CONDITIONS;
    if (settle(state, step.raised, conditions)) {
        set_st(state, plan.target, result);
        pop(state, plan.pops);
    }
}

/* Most instructions of most programs: normal numbers throughout. */
INLINE bool calculate_plainly(X86State *state, Plan plan, uint64_t low, bool is_sum, bool subtracts)
{
    Step step = begin(state);
    Float80 a = operand(state, &step, plan, plan.first, (Bits){low});
    Float80 b = operand(state, &step, plan, plan.second, (Bits){low});
    if (unlikely(step.raised || !is_normal(a) || !is_normal(b)))
        return false;
    b.head ^= subtracts ? SIGN : 0;
    Unrounded x = is_sum ? sum_of(unpack(a), unpack(b)) : product_of(unpack(a), unpack(b));
    if (unlikely(!x.significand || x.exponent < 1 || x.exponent >= TOP_EXPONENT - 1))
        return false;
    overwrite(state, plan.target, pack(round_to_precision(&step, x)));
    settle(state, step.raised, C1);
    pop(state, plan.pops);
    return true;
}

void x87_calculate_sum(X86State *state, Plan plan, uint64_t low, uint64_t high, void *how)
{
    WAIT(state);
    if (!calculate_plainly(state, plan, low, true, how == x87_subtract))
        x87_calculate(state, plan, low, 0, how);
}

void x87_calculate_product(X86State *state, Plan plan, uint64_t low, uint64_t high, void *how)
{
    WAIT(state);
    if (!calculate_plainly(state, plan, low, false, false))
        x87_calculate(state, plan, low, 0, how);
}

void x87_split(X86State *state, Plan plan, uint64_t low, uint64_t high, void *how)
{
    WAIT(state);
    Step step = begin(state);
    Float80 kept = in_register(state, &step, 0), pushed = INDEFINITE;
    if (!step.raised && !is_empty(state, 7)) {
        step.raised = STACK_OVERFLOW;
        kept = INDEFINITE;
    }
    if (plan.variant == OF_ANGLE && is_too_wide(state, kept))
        return;
    if (!step.raised)
        kept = ((Split *)how)(&step, kept, &pushed);
    if (settle(state, step.raised, C1)) {
        set_st(state, 0, kept);
        push(state, pushed);
    }
}

void x87_test(X86State *state, Plan plan, uint64_t low, uint64_t high, void *how)
{
    WAIT(state);
    Step step = begin(state);
    Float80 a = in_register(state, &step, 0);
    Float80 b = operand(state, &step, plan, plan.second, (Bits){low});
    if (unlikely(step.raised & STACK_FAULT))
        step.raised = STACK_UNDERFLOW | UNORDERED;
    else
        compare_numbers(&step, a, b, plan.variant & ALLOWS_QUIET_NAN);
    unsigned outcome = step.raised & UNORDERED;
    bool keeps_c1 = plan.variant & SETS_FLAGS && !(step.raised & STACK_FAULT);
    if (settle(state, step.raised & ~UNORDERED, keeps_c1 ? 0 : C1))
        pop(state, plan.pops);
    /* C0, C2 and C3 lie a byte above CF, PF and ZF. */
    if (plan.variant & SETS_FLAGS)
        state->flags_source = outcome >> 8;
    else
        settle(state, outcome, UNORDERED);
}

void x87_examine(X86State *state, Plan plan, uint64_t low, uint64_t high, void *how)
{
    WAIT(state);
    Float80 x = st(state, 0);
    unsigned kind = is_empty(state, 0) ? C3 | C0
                    : is_normal(x)     ? C2
                    : is_zero(x)       ? C3
                    : is_denormal(x)   ? C3 | C2
                    : is_infinite(x)   ? C2 | C0
                    : is_nan(x)        ? C0
                                       : 0;
    settle(state, kind | (is_negative(x) ? C1 : 0), CONDITIONS);
}

INLINE void load(X86State *state, unsigned raised, Float80 x)
{
    if (unlikely(!is_empty(state, 7)) && !(raised & STACK_FAULT)) {
        raised = STACK_OVERFLOW;
        x = INDEFINITE;
    }
    /* A denormal is loaded even if its exception is unmasked. */
    if (settle(state, raised, C1) || raised == DENORMAL)
        push(state, x);
}

void x87_load(X86State *state, Plan plan, uint64_t low, uint64_t high, void *how)
{
    WAIT(state);
    Step step = begin(state);
    Float80 x = operand(state, &step, plan, plan.first, (Bits){low, high});
    if (likely(!step.raised && exponent_of(x) != TOP_EXPONENT)) {
        load(state, 0, x);
        return;
    }
    if (is_signalling(x) && plan.first == MEMORY && plan.format != EXTENDED) {
        step.raised = INVALID;
        x.significand |= QUIET_BIT;
    }
    load(state, step.raised, x);
}

void x87_load_constant(X86State *state, Plan plan, uint64_t low, uint64_t high, void *how)
{
    /* 1, log2(10), log2(e), pi, log10(2), ln(2) and 0. The fraction is in eighths of a place. */
    static const struct {
        uint64_t significand;
        uint8_t fraction;
        uint16_t exponent;
    } CONSTANTS[] = {
        {INTEGER_BIT, 0, BIAS},
        {0xd49a784bcd1b8afe, 3, BIAS + 1},
        {0xb8aa3b295c17f0bb, 5, BIAS},
        {0xc90fdaa22168c234, 7, BIAS + 1},
        {0x9a209a84fbcff798, 5, BIAS - 2},
        {0xb17217f7d1cf79ab, 7, BIAS - 1},
        {0, 0, 0},
    };
    WAIT(state);
    Step step = begin(state);
    Float80 x = {CONSTANTS[plan.variant].significand, CONSTANTS[plan.variant].exponent};
    uint64_t fraction = (uint64_t)CONSTANTS[plan.variant].fraction << 61;
    x.significand += rounds_up(&step, false, x.significand, fraction);
    load(state, 0, x);
}

void x87_change_sign(X86State *state, Plan plan, uint64_t low, uint64_t high, void *how)
{
    WAIT(state);
    Step step = begin(state);
    Float80 x = in_register(state, &step, 0);
    if (!step.raised)
        x.head = plan.variant & 1 ? x.head & ~SIGN : x.head ^ SIGN;
    if (settle(state, step.raised, C1))
        set_st(state, 0, x);
}

void x87_rotate(X86State *state, Plan plan, uint64_t low, uint64_t high, void *how)
{
    WAIT(state);
    settle(state, 0, C1);
    state->x87_top = physical(state, plan.variant & 1 ? 1 : 7);
}

void x87_copy(X86State *state, Plan plan, uint64_t low, uint64_t high, void *how)
{
    WAIT(state);
    Step step = begin(state);
    Float80 x = in_register(state, &step, 0);
    if (step.raised && plan.variant == SKIPS_EMPTY) {
        settle(state, 0, C1);
        pop(state, plan.pops);
    } else if (settle(state, step.raised, C1)) {
        set_st(state, plan.target, x);
        pop(state, plan.pops);
    }
}

void x87_exchange(X86State *state, Plan plan, uint64_t low, uint64_t high, void *how)
{
    WAIT(state);
    Step step = begin(state);
    Float80 a = in_register(state, &step, 0), b = in_register(state, &step, plan.target);
    if (settle(state, step.raised, C1)) {
        set_st(state, 0, b);
        set_st(state, plan.target, a);
    }
}

void x87_move_if(X86State *state, Plan plan, uint64_t low, uint64_t high, void *how)
{
    static const uint8_t TESTED[] = {X86_CF, X86_ZF, X86_CF | X86_ZF, X86_PF};
    WAIT(state);
    if (unlikely(is_empty(state, 0) || is_empty(state, plan.first))) {
        if (settle(state, STACK_UNDERFLOW, C1))
            set_st(state, 0, INDEFINITE);
    } else if (((state->flags_source & TESTED[plan.variant % 4]) == 0) == plan.variant / 4) {
        set_st(state, 0, st(state, plan.first));
    }
}

void x87_free(X86State *state, Plan plan, uint64_t low, uint64_t high, void *how)
{
    WAIT(state);
    settle(state, 0, C1);
    state->x87_empty[physical(state, plan.target)] = true;
    pop(state, plan.pops);
}

void x87_wait(X86State *state)
{
    WAIT(state);
}
