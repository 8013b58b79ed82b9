/* AArch64's loads, stores and atomics. */
#include <stdio.h>

#include "../../memory/memory.h"
#include "arm.h"

enum { SP = 31, ZERO = 31 };

static Value register_or_zero(unsigned number)
{
    char name[4];
    snprintf(name, sizeof name, "x%u", number);
    return number == ZERO ? emit_constant(0) : emit_global(number == 30 ? "lr" : name);
}

/* Linux has the processor ignore an address's top byte. Unicorn does so in branches if TCR_EL1 says
 * so, and leaves accesses to its own MMU, which the probes replace.
 */
static void ignore_tags(void)
{
    uc_arm64_cp_reg tcr = {.op0 = 3, .crn = 2, .op2 = 2, .val = 3ull << 37};
    library_expect(!lib.reg_write(lib.uc, UC_ARM64_REG_CP_REG, &tcr), "its system registers");
    /* TAG_SWITCH of isas/aarch64.py. */
    fill_ignore_tags(UC_ARM64_REG_TPIDR_EL1);
}

/* A store-exclusive may have another tag than its load had, so the monitor is given the same. */
static bool retag_monitor(Site *site)
{
    uint32_t word = a64_word(site);
    /* Pairs of less than 32 bits are casp. */
    if (!matches(word, 0x3fc00000, 0x08000000) || matches(word, 0x80200000, 0x00200000))
        return false;
    unsigned base = field(word, 5, 5);
    Value monitor = emit_global("exclusive_addr"), tag = emit_constant(~untagged(UINT64_MAX));
    EMIT(and_i64, tag, tag, base == SP ? emit_global("sp") : register_or_zero(base));
    EMIT(and_i64, monitor, monitor, emit_constant(untagged(UINT64_MAX)));
    EMIT(or_i64, monitor, monitor, tag);
    return false;
}

static void *(*probe_access)(void *env, uint64_t address, int size, int access, int mmu_index,
                             uintptr_t host_pc);

static void find_probe(void)
{
    probe_access = library_find("probe_access");
}

static void require_readable(void *env, uint64_t address, int mmu_index)
{
    probe_access(env, address, 1, 0, mmu_index, HOST_PC);
}

static void only_probe(Editor *editor, Access *access)
{
    EMIT_CALL(require_readable, READS_REGISTERS, NULL, emit_global("env"), access->address,
              emit_constant_32(access->mmu_index));
}

/* dc cvac, cvau and civac, and ic ivau, fault where a load would. Unicorn skips them. */
static bool maintain_mapped(Site *site)
{
    uint32_t word = a64_word(site), line = field(word, 0, 5);
    unsigned operation = field(word, 8, 4);
    if (!matches(word, 0xfffff0e0, 0xd50b7020) || !(0x4c20 >> operation & 1) || line == ZERO)
        return false;
    uint32_t load = 0x3940001f | line << 5; /* ldrb wzr, [line] */
    Editor editor = {.access = only_probe};
    emit_push(&editor);
    site_translate_as(site, &load, sizeof load, sizeof load);
    emit_pop();
    return true;
}

/* Unicorn lets ldar, stlr, ldlar, stllr and ldapr be misaligned. */
static bool align_ordered(Site *site)
{
    uint32_t word = a64_word(site);
    if (!matches(word, 0x3fa00000, 0x08800000) && !matches(word, 0x3ffffc00, 0x38bfc000))
        return false;
    translate_aligned(site, field(word, 30, 2));
    return true;
}

static uint64_t signed_extreme(uint64_t old, uint64_t operand, uint32_t word)
{
    unsigned unused = 64 - (8 << field(word, 30, 2));
    bool is_less = (int64_t)(operand << unused) < (int64_t)(old << unused);
    return is_less == field(word, 12, 1) ? operand : old;
}

typedef struct {
    Editor editor;
    uint32_t word;
    Value old;
} Extreme;

static void store_extreme(Editor *editor, Access *access)
{
    Extreme *extreme = (Extreme *)editor;
    if (access->writes)
        EMIT_CALL(signed_extreme, IGNORES_REGISTERS, access->value, extreme->old,
                  register_or_zero(field(extreme->word, 16, 5)), emit_constant_32(extreme->word));
    extreme->old = access->value;
    emit_access(access);
}

/* ldsmax and ldsmin of less than 64 bits compare as if unsigned. */
static bool compare_signed(Site *site)
{
    Extreme extreme = {{.access = store_extreme}, a64_word(site)};
    if (!matches(extreme.word, 0x3f20ec00, 0x38204000))
        return false;
    site_translate_edited(site, &extreme.editor);
    return true;
}

const Mend a64_memory_mends[] = {
    {"a64-tagged-pointers", ignore_tags},
    {"a64-tagged-exclusives", .translate = retag_monitor},
    {"a64-cache-maintenance", find_probe, maintain_mapped},
    {"a64-ordered-alignment", .translate = align_ordered},
    {"a64-signed-atomics", .translate = compare_signed},
    {0},
};
