#include "cpu.h"

static Stop latest;

void stop_soon(Stop stop)
{
    latest = stop;
    lib.emu_stop(lib.uc);
}

void stop_now(Stop stop, uintptr_t host_pc)
{
    stop_soon(stop);
    lib.leave_code(lib.cpu, host_pc);
    __builtin_unreachable();
}

static void on_exception(uc_engine *uc, uint32_t number, void *data)
{
    stop_soon((Stop){REASON_EXCEPTION, number});
}

void stop_install(void)
{
    uc_hook hook;
    /* With a list of exits, and none in it, no address ends the emulation. */
    library_expect(!lib.ctl(lib.uc, UC_CTL_WRITE(UC_CTL_UC_USE_EXITS, 1), true) &&
                       !lib.hook_add(lib.uc, &hook, UC_HOOK_INTR, on_exception, NULL, 1, 0),
                   "the ways to stop");
}

Stop run_until_stop(void)
{
    uint64_t pc = 0;
    lib.reg_read(lib.uc, lib.isa->pc, &pc);
    latest = (Stop){REASON_BUDGET};
    if (lib.emu_start(lib.uc, lib.isa->resume_address(pc), 0, 0, 0) != UC_ERR_OK)
        latest = (Stop){REASON_ILLEGAL};
    return latest;
}
