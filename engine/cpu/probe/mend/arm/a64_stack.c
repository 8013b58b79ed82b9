/* Linux has the processor fault when SP is a base and no multiple of 16. Unicorn never checks.
 *
 * A check at each access would slow all code. Few instructions can misalign SP, so those look at
 * the result. The first that does sets a bit of SCTLR_EL1, which has no other effect here but is
 * among a block's flags. The thread's code is then translated anew, with the checks.
 */
#include "arm.h"

enum { SP = 31 };

#define SCTLR_BT0 (1ull << 35)
#define FLAG_CHECKS_SP (1 << 9)

static void check_sp(uint64_t sp)
{
    if (unlikely(sp % 16))
        stop_now((Stop){REASON_ALIGNMENT, 0, sp}, HOST_PC);
}

/* The start of QEMU's CPUARMState. */
typedef struct {
    uint32_t narrow[16];
    uint64_t x[32], pc;
} Registers;

static void watch_sp(Registers *registers, uint64_t sp, uint64_t next_pc)
{
    if (sp % 16 == 0 || !library_expect(registers->x[SP] == sp, "the place of SP"))
        return;
    uc_arm64_cp_reg sctlr = {.op0 = 3, .crn = 1};
    lib.reg_read(lib.uc, UC_ARM64_REG_CP_REG, &sctlr);
    if (sctlr.val & SCTLR_BT0)
        return;
    sctlr.val |= SCTLR_BT0;
    lib.reg_write(lib.uc, UC_ARM64_REG_CP_REG, &sctlr);
    registers->pc = next_pc;
    stop_now((Stop){REASON_RESTART}, 0);
}

static void emit_watch(uint64_t next_pc)
{
    EMIT_CALL(watch_sp, READS_REGISTERS, NULL, emit_global("env"), emit_global("sp"),
              emit_constant(next_pc));
}

static bool has_base_sp(uint32_t word)
{
    bool is_literal = matches(word, 0x3b000000, 0x18000000);
    bool is_atomic = matches(word, 0x3f200c00, 0x38200000);
    bool is_prefetch = matches(word, 0xfec00000, 0xf8800000) && !is_atomic;
    return matches(word, 0x0a000000, 0x08000000) && field(word, 5, 5) == SP && !is_literal &&
           !is_prefetch;
}

static bool may_misalign_sp(uint32_t word)
{
    if (has_base_sp(word)) {
        bool is_vector = field(word, 26, 1);
        unsigned pair_scale = 2 + (is_vector ? field(word, 30, 2) : field(word, 31, 1));
        /* Write-back: of a pair, of one register, and of a structure. */
        if (matches(word, 0x3a800000, 0x28800000))
            return (field(word, 15, 7) << pair_scale) % 16;
        if (matches(word, 0x3b200400, 0x38000400))
            return field(word, 12, 9) % 16;
        return matches(word, 0xbe800000, 0x0c800000);
    }
    if (field(word, 0, 5) != SP)
        return false;
    /* add and sub of a constant, and of an extended register; and, orr and eor of a constant. */
    if (matches(word, 0x3f800000, 0x11000000))
        return field(word, 5, 5) != SP || (!field(word, 22, 1) && field(word, 10, 4));
    return matches(word, 0x3fe00000, 0x0b200000) ||
           (matches(word, 0x1f800000, 0x12000000) && field(word, 29, 2) != 3);
}

/* A new thread begins there, with the SP that `clone` was given. */
static bool follows_system_call(const Site *site)
{
    Site before = *site;
    before.pc -= 4;
    return site->is_first && PAGE_OFFSET(site->pc) && a64_word(&before) == 0xd4000001;
}

static bool align_sp(Site *site)
{
    uint32_t word = a64_word(site);
    if (site->flags & FLAG_CHECKS_SP) {
        if (has_base_sp(word))
            EMIT_CALL(check_sp, READS_REGISTERS, NULL, emit_global("sp"));
        return false;
    }
    if (follows_system_call(site))
        emit_watch(site->pc);
    if (!may_misalign_sp(word))
        return false;
    site_translate(site);
    emit_watch(site->pc + 4);
    return true;
}

const Mend a64_stack_mends[] = {
    {"a64-misaligned-sp", .translate = align_sp},
    {0},
};
