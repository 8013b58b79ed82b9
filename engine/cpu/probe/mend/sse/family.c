/* The mends of MMX, of SSE up to 4.2, and of SHA. */
#include "family.h"

#include "../x86/site.h"
#include "sse.h"

static void load_mxcsr(X86State *state, uint32_t value)
{
    if (value > UINT16_MAX)
        x86_raise(X86_PROTECTION_FAULT, 0, HOST_PC);
    state->mxcsr = value;
}

/* Unicorn lets a guest set the reserved bits of MXCSR. */
static void install_mxcsr(void)
{
    emit_swap("helper_ldmxcsr", load_mxcsr, READS_REGISTERS);
}

const Mend sse_mends[] = {
    {"sha", NULL, sse_add_sha},
    {"sse-invalid", NULL, sse_reject_invalid},
    {"sse-prefixes", NULL, sse_drop_outranked_prefix},
    {"mmx-rex", NULL, sse_drop_extension},
    {"sse-predicates", NULL, sse_cut_predicate},
    {"mmx-registers", sse_install_mmx, sse_share_registers},
    {"sse-alignment", sse_install_alignment, sse_check_alignment},
    {"sse-narrow-loads", NULL, sse_narrow_loads},
    {"sse-whole-loads", NULL, sse_load_whole},
    {"sse-whole-stores", NULL, sse_store_whole},
    {"sse-masked-stores", sse_install_masked_stores},
    {"sse-horizontal", NULL, sse_copy_source},
    {"sse-strings", sse_install_strings},
    {"sse-mxcsr", install_mxcsr},
    {"sse-arithmetic", sse_install_arithmetic},
    {"sse-estimates", sse_install_estimates},
    {"sse-comparisons", sse_install_comparisons},
    {"sse-conversions", sse_install_conversions},
    {0},
};
