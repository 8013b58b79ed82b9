#include "stop.h"

#define CPSR_THUMB_BIT 5

static Stop latest;

void stop_now(Stop stop, uintptr_t host_pc)
{
    latest = stop;
    lib.emu_stop(lib.uc);
    lib.leave_code(lib.cpu, host_pc);
    __builtin_unreachable();
}

static void on_exception(uc_engine *uc, uint32_t number, void *data)
{
    latest = (Stop){STOP_EXCEPTION, number};
    lib.emu_stop(uc);
}

static void on_x86_syscall(uc_engine *uc, void *data)
{
    latest = (Stop){STOP_SYSCALL};
    lib.emu_stop(uc);
}

/* x86 leaves a block that has rewritten itself, which was counted whole. */
static void on_x86_block_rewritten(void *cpu)
{
    stop_now((Stop){STOP_RESTART}, 0);
}

/* Before its hook sees a MIPS exception, Unicorn sets PC to that of the last system call. */
static void on_mips_exception(void *env, uint32_t number, int code, uintptr_t host_pc)
{
    stop_now((Stop){STOP_EXCEPTION, number}, host_pc);
}

/* `ll` asks the real MIPS MMU for an address that only the kernel could read back. */
static uint64_t mips_linked_address(void *env, uint32_t address, int access)
{
    return address;
}

bool stop_install(void)
{
    uc_hook hook;
    if (lib.target == TARGET_MIPSEL) {
        library_redirect("do_raise_exception_err", on_mips_exception);
        library_redirect("cpu_mips_translate_address", mips_linked_address);
    }
    if (lib.target == TARGET_I386 || lib.target == TARGET_X86_64) {
        library_redirect("cpu_loop_exit_noexc", on_x86_block_rewritten);
        if (lib.hook_add(lib.uc, &hook, UC_HOOK_INSN, on_x86_syscall, NULL, 1, 0,
                         UC_X86_INS_SYSCALL))
            return false;
    }
    return !lib.hook_add(lib.uc, &hook, UC_HOOK_INTR, on_exception, NULL, 1, 0);
}

static uint64_t resume_address(void)
{
    static const int pc_register[] = {UC_ARM_REG_PC, UC_ARM64_REG_PC, UC_MIPS_REG_PC,
                                      UC_X86_REG_EIP, UC_X86_REG_RIP};
    uint64_t pc = 0, cpsr = 0;
    lib.reg_read(lib.uc, pc_register[lib.target], &pc);
    if (lib.target == TARGET_ARM)
        lib.reg_read(lib.uc, UC_ARM_REG_CPSR, &cpsr);
    return pc | (cpsr >> CPSR_THUMB_BIT & 1);
}

Stop run_until_stop(void)
{
    latest = (Stop){STOP_BUDGET};
    if (lib.emu_start(lib.uc, resume_address(), 0, 0, 0) != UC_ERR_OK)
        latest = (Stop){STOP_ILLEGAL};
    return latest;
}
