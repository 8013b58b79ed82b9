/* What Unicorn needs for one ISA alone. */
#include "codegen.h"
#include "cpu.h"

#define CPSR_THUMB_BIT 5

uint64_t arm_resume_address(uint64_t pc)
{
    uint32_t cpsr = 0;
    lib.reg_read(lib.uc, UC_ARM_REG_CPSR, &cpsr);
    return pc | (cpsr >> CPSR_THUMB_BIT & 1);
}

/* `dc zva` stores from within a helper, where the caches would not see it. */
void aarch64_work_around(void)
{
    emit_counts_as_zeroing("helper_dc_zva");
}

/* Before its hook sees an exception, Unicorn sets PC to that of the last system call. */
static void on_mips_exception(void *env, uint32_t number, int code, uintptr_t host_pc)
{
    stop_now((Stop){REASON_EXCEPTION, number}, host_pc);
}

/* `ll` asks the real MMU for an address that only the kernel could read back. */
static uint64_t mips_linked_address(void *env, uint32_t address, int access)
{
    return address;
}

void mips_work_around(void)
{
    library_redirect("do_raise_exception_err", on_mips_exception);
    library_redirect("cpu_mips_translate_address", mips_linked_address);
}

static void on_x86_syscall(uc_engine *uc, void *data)
{
    stop_soon((Stop){REASON_SYSCALL});
}

/* x86 leaves a block that has rewritten itself, which was counted whole. */
static void on_x86_block_rewritten(void *cpu)
{
    stop_now((Stop){REASON_RESTART}, 0);
}

/* QEMU takes a second fault for a double fault, and keeps the error code to itself. */
static void on_x86_fault(void *env, int vector, unsigned error_code, uintptr_t host_pc)
{
    stop_now((Stop){REASON_EXCEPTION, vector, error_code}, host_pc);
}

static void on_x86_fault_without_code(void *env, int vector, uintptr_t host_pc)
{
    on_x86_fault(env, vector, 0, host_pc);
}

static void on_x86_exception(void *env, int vector)
{
    on_x86_fault(env, vector, 0, 0);
}

void x86_work_around(void)
{
    uc_hook hook;
    library_redirect("raise_exception_err_ra", on_x86_fault);
    library_redirect("raise_exception_ra", on_x86_fault_without_code);
    library_redirect("raise_exception", on_x86_exception);
    library_redirect("cpu_loop_exit_noexc", on_x86_block_rewritten);
    if (lib.hook_add(lib.uc, &hook, UC_HOOK_INSN, on_x86_syscall, NULL, 1, 0, UC_X86_INS_SYSCALL))
        library_refuse("it has no hook for `syscall`");
}
