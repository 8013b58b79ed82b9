/* The mends for MIPS32. */
#include "mend.h"

/* Of QEMU's `hflags`. The second means nothing in user mode; cpu/isas/mips.py sets it for a thread
 * that wants SIGBUS at a misaligned access.
 */
enum { RUNS_MIPS16 = 0x400, TRAPS_MISALIGNED = 0x8000000 };
/* Of QEMU's MemOp, for a target that aligns by default. */
enum { ANY_ALIGNMENT = 0x70 };
enum { SPECIAL = 0, COP1X = 19, SPECIAL3 = 31, FIRST_ACCESS = 32, SC = 56 };
enum { MONITOR_CALL = 5, INDEXED_LOAD = 10, RESERVED = 59u << 26 };

static uint32_t word_at(const Site *site)
{
    return site_fetch(site, 0, 4);
}

static bool is_function(uint32_t word, unsigned opcode, unsigned function)
{
    return word >> 26 == opcode && (word & 63) == function;
}

/* Unicorn would run MIPS16 code, but as MIPS32 after any stop, and nothing here can decode it. It
 * also fetches from any even address. Neither block may come to exist.
 */
static bool refuse_odd_code(Site *site)
{
    if (site->flags & RUNS_MIPS16)
        stop_now((Stop){REASON_ILLEGAL}, 0);
    if (site->pc & 3)
        stop_now((Stop){REASON_ALIGNMENT, 0, site->pc}, 0);
    return false;
}

/* QEMU takes a reserved word, which is MSA's `lsa`, for a call of a boot monitor of its own. */
static bool reserve_monitor_calls(Site *site)
{
    uint32_t word = word_at(site);
    if (!is_function(word, SPECIAL, MONITOR_CALL))
        return false;
    site_translate_as(site, &(uint32_t){RESERVED}, 4, 4);
    return true;
}

static void require_alignment(uint32_t base, uint32_t offset, uint32_t size)
{
    if ((base + offset) & (size - 1))
        stop_now((Stop){REASON_ALIGNMENT, 0, base + offset}, HOST_PC);
}

static void emit_alignment_check(Value base, int offset, unsigned size)
{
    EMIT_CALL(require_alignment, READS_REGISTERS, NULL, base, emit_constant_32(offset),
              emit_constant_32(size));
}

static void allow_any_alignment(Editor *self, Access *access)
{
    access->how |= ANY_ALIGNMENT;
    emit_access(access);
}

static void check_alignment(Editor *self, Access *access)
{
    emit_alignment_check(access->address, 0, access_bytes(access));
    allow_any_alignment(self, access);
}

/* Linux carries out a misaligned load or store for the program, unless it is told not to. Unicorn
 * takes one for an error of its own.
 */
static bool allow_misaligned(Site *site)
{
    uint32_t word = word_at(site), opcode = word >> 26;
    if (opcode < FIRST_ACCESS && opcode != COP1X && !is_function(word, SPECIAL3, INDEXED_LOAD))
        return false;
    bool traps = site->flags & TRAPS_MISALIGNED && opcode != SC;
    site_translate_edited(site, &(Editor){.access = traps ? check_alignment : allow_any_alignment});
    return true;
}

/* A misaligned `sc` only fails, where the processor traps. */
static bool align_store_conditional(Site *site)
{
    static const char names[32][3] = {
        "",   "at", "v0", "v1", "a0", "a1", "a2", "a3", "t0", "t1", "t2",
        "t3", "t4", "t5", "t6", "t7", "s0", "s1", "s2", "s3", "s4", "s5",
        "s6", "s7", "t8", "t9", "k0", "k1", "gp", "sp", "s8", "ra",
    };
    uint32_t word = word_at(site), base = word >> 21 & 31;
    if (word >> 26 == SC)
        emit_alignment_check(base ? emit_global(names[base]) : emit_constant_32(0), (int16_t)word, 4);
    return false;
}

static uint32_t (*narrow)(uint64_t value, void *status);

/* `cvt.s.d` keeps the upper bits of a quiet NaN. If those are all 0, Unicorn makes it infinity. */
static uint32_t narrow_keeping_nans(uint64_t value, void *status)
{
    const uint32_t infinity = 0x7f800000, default_nan = 0x7fbfffff;
    uint32_t result = narrow(value, status);
    bool was_nan = value << 1 > 0x7ffull << 53;
    return was_nan && result << 1 == infinity << 1 ? default_nan : result;
}

static void keep_nans(void)
{
    narrow = library_redirect("float64_to_float32", narrow_keeping_nans);
}

const Mend mips_mends[] = {
    {"mips-narrowed-nan", keep_nans},
    {"mips-odd-code", .translate = refuse_odd_code},
    {"mips-monitor-calls", .translate = reserve_monitor_calls},
    {"mips-store-conditional", .translate = align_store_conditional},
    {"mips-misaligned", .translate = allow_misaligned},
    {0},
};
