/* Runs the processor until something needs Python, and says what. */
#pragma once
#include "library.h"

typedef struct {
    /* A `Reason` of stops.py, which says what the other two mean. */
    int reason, number;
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
