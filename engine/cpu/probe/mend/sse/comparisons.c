/* Unicorn's comparisons set no flag in MXCSR and never trap. Under DAZ, its minimum and maximum
 * let a denormal through.
 */
#include "lanes.h"
#include "sse.h"

INLINE bool host_can_compare(Calculation c, uint64_t a, uint64_t b)
{
    return is_normal_or_zero(c.format, a) && is_normal_or_zero(c.format, b);
}

INLINE Order host_order(Format format, uint64_t a, uint64_t b)
{
    return HOST_SAYS(format, a, <, b) ? LESS : HOST_SAYS(format, a, >, b) ? GREATER : EQUAL;
}

INLINE bool host_minimum(Calculation c, uint64_t a, uint64_t b, uint64_t *result)
{
    *result = HOST_SAYS(c.format, a, <, b) ? a : b;
    return host_can_compare(c, a, b);
}

INLINE bool host_maximum(Calculation c, uint64_t a, uint64_t b, uint64_t *result)
{
    *result = HOST_SAYS(c.format, a, >, b) ? a : b;
    return host_can_compare(c, a, b);
}

FOUR_HELPERS(min, host_minimum, number_minimum)
FOUR_HELPERS(max, host_maximum, number_maximum)

/* The name, the orders for which it holds, and whether a quiet NaN is invalid. */
#define PREDICATES(EACH)                                                                           \
    EACH(cmpeq, EQUAL, false)                                                                      \
    EACH(cmplt, LESS, true)                                                                        \
    EACH(cmple, LESS | EQUAL, true)                                                                \
    EACH(cmpunord, UNORDERED, false)                                                               \
    EACH(cmpneq, ~EQUAL, false)                                                                    \
    EACH(cmpnlt, ~LESS, true)                                                                      \
    EACH(cmpnle, ~(LESS | EQUAL), true)                                                            \
    EACH(cmpord, ~UNORDERED, false)

#define PREDICATE(name, orders, signals)                                                           \
    INLINE bool host_##name(Calculation c, uint64_t a, uint64_t b, uint64_t *result)               \
    {                                                                                              \
        *result = host_order(c.format, a, b) & (orders) ? -1 : 0;                                  \
        return host_can_compare(c, a, b);                                                          \
    }                                                                                              \
    static uint64_t name(Calculation *c, uint64_t a, uint64_t b)                                   \
    {                                                                                              \
        return number_compare(c, a, b, signals) & (orders) ? -1 : 0;                               \
    }                                                                                              \
    FOUR_HELPERS(name, host_##name, name)

PREDICATES(PREDICATE)

INLINE uint64_t flags_of(Order order)
{
    return order == LESS      ? X86_CF
           : order == EQUAL   ? X86_ZF
           : order == GREATER ? 0
                              : X86_CF | X86_ZF | X86_PF;
}

INLINE bool host_flags(Calculation c, uint64_t a, uint64_t b, uint64_t *result)
{
    *result = flags_of(host_order(c.format, a, b));
    return host_can_compare(c, a, b);
}

static uint64_t signalling_flags(Calculation *c, uint64_t a, uint64_t b)
{
    return flags_of(number_compare(c, a, b, true));
}

static uint64_t quiet_flags(Calculation *c, uint64_t a, uint64_t b)
{
    return flags_of(number_compare(c, a, b, false));
}

#define SETS_FLAGS(name, format, operation)                                                        \
    static void name(X86State *state, const XmmRegister *first, const XmmRegister *second)         \
    {                                                                                              \
        uint64_t lane = get_lane(first, format, 0);                                                \
        lanes_apply(state, &lane, second, lanes_of(format, 1), host_flags, operation);             \
        state->flags_source = lane;                                                                \
    }

SETS_FLAGS(comiss, SINGLE, signalling_flags)
SETS_FLAGS(comisd, DOUBLE, signalling_flags)
SETS_FLAGS(ucomiss, SINGLE, quiet_flags)
SETS_FLAGS(ucomisd, DOUBLE, quiet_flags)

void sse_install_comparisons(void)
{
    SWAP_FOUR(min), SWAP_FOUR(max);
#define SWAP_PREDICATE(name, orders, signals) SWAP_FOUR(name);
    PREDICATES(SWAP_PREDICATE)
    emit_swap("helper_comiss", comiss, CHANGES_REGISTERS);
    emit_swap("helper_comisd", comisd, CHANGES_REGISTERS);
    emit_swap("helper_ucomiss", ucomiss, CHANGES_REGISTERS);
    emit_swap("helper_ucomisd", ucomisd, CHANGES_REGISTERS);
}
