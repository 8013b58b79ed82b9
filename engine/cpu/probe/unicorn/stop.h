/* Runs the processor until something needs Python, and says what. */
#pragma once
#include "library.h"

/* The order is that of `Reason` in stops.py. */
typedef enum {
    STOP_BUDGET,
    /* `number` is QEMU's number of the exception. */
    STOP_EXCEPTION,
    /* `number` is the permission that `address` lacks. */
    STOP_PAGE_FAULT,
    STOP_ILLEGAL,
    /* The block was left early for a reason of the emulator's; resuming is enough. */
    STOP_RESTART,
    STOP_NO_MEMORY,
    /* x86's `syscall`, which raises no exception. */
    STOP_SYSCALL,
    /* The next block has a VEX-coded instruction at `address`. */
    STOP_VEX,
    /* The next block follows a call or a return that Python watches. `number` has the bits. */
    STOP_WATCH,
} StopReason;

typedef struct {
    StopReason reason;
    int number;
    uint64_t address;
} Stop;

void stop_install(void);
Stop run_until_stop(void);

/* For one of Unicorn's own hooks: it stops when the hook has returned. */
void stop_soon(Stop stop);

/* Leaves generated code at once. With a `host_pc`, the guest's state is that before the
 * instruction whose code holds it; with 0 it stays as it is.
 */
_Noreturn void stop_now(Stop stop, uintptr_t host_pc);
