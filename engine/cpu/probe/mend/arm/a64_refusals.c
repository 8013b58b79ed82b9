/* What Unicorn takes for an instruction of AArch64, and no device does. */
#include "arm.h"

static bool refuse_if(Site *site, bool is_refused)
{
    if (is_refused)
        site_stop(site, (Stop){REASON_ILLEGAL}, 4);
    return is_refused;
}

/* Unicorn has pointer authentication with its keys switched off, so that it signs and checks
 * nothing. Those in the space of hints stay no-ops, as on the devices.
 */
static bool refuse_authentication(Site *site)
{
    static const Pattern patterns[] = {
        {0xffff8000, 0xdac10000}, /* pacia, autia, xpaci and the like */
        {0xffe0fc00, 0x9ac03000}, /* pacga */
        {0xfe1ff800, 0xd61f0800}, /* braa, blraa, retaa */
        {0xff200400, 0xf8200400}, /* ldraa */
    };
    return refuse_if(site, matches_any(a64_word(site), patterns, LENGTH(patterns)));
}

/* rndr and rndrrs would give the host's random numbers, and so other counts in each run. */
static bool refuse_random(Site *site)
{
    return refuse_if(site, matches(a64_word(site), 0xffffffc0, 0xd53b2400));
}

static bool is_in(uint64_t set, unsigned member)
{
    return set >> member & 1;
}

static bool is_unallocated_half(uint32_t word)
{
    bool is_scalar = field(word, 28, 1), u = field(word, 29, 1), a = field(word, 23, 1);
    /* With three registers, a bit for each value of U, a and the opcode. */
    if (matches(word, 0x9f60c400, 0x0e400400))
        return !is_in(0x75fdc7df, u << 4 | a << 3 | field(word, 11, 3));
    /* With two, a bit for each opcode: by whether it is scalar, U and a. */
    static const uint32_t opcodes[2][2][2] = {
        {{0x3f000000, 0x2f00f000}, {0x3f000000, 0xae00b000}},
        {{0x3c000000, 0xac007000}, {0x3c000000, 0x2c003000}},
    };
    if (matches(word, 0x9f7e0c00, 0x0e780800) || matches(word, 0xdf7e0c00, 0x5e780800))
        return !is_in(opcodes[is_scalar][u][a], field(word, 12, 5));
    /* fmaxv, faddp and the like with the bit of double precision; fmov with that of negation. */
    return matches(word, 0xaf7fcc00, 0x0e70c800) || matches(word, 0xbff8fc00, 0x2f00fc00);
}

/* Unicorn runs some unallocated words among those of half precision, and aborts on others. */
static bool refuse_unallocated(Site *site)
{
    return refuse_if(site, is_unallocated_half(a64_word(site)));
}

const Mend a64_refusal_mends[] = {
    {"a64-authentication", .translate = refuse_authentication},
    {"a64-random", .translate = refuse_random},
    {"a64-unallocated", .translate = refuse_unallocated},
    {0},
};
