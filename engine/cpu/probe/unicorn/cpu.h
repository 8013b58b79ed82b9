/* Unicorn's processor: how it runs and stops, its registers, and its arithmetic. */
#pragma once
#include "library.h"

typedef struct {
    /* A `Reason` of stops.py, which says what the other two mean. */
    int reason, number;
    uint64_t address;
} Stop;

void stop_install(void);
/* Until something needs Python. */
Stop run_until_stop(void);

/* For one of Unicorn's own hooks: it stops when the hook has returned. */
void stop_soon(Stop stop);

/* Leaves generated code at once. With a `host_pc`, the guest's state is that before the
 * instruction whose code holds it; with 0 it stays as it is.
 */
_Noreturn void stop_now(Stop stop, uintptr_t host_pc);

/* Where QEMU keeps a register. It is up to date between blocks, and faster than `reg_read`. */
typedef struct {
    const uint8_t *address;
    uint64_t mask;
} GuestRegister;

/* Those that a C call uses. An argument that is on the stack has no address. */
typedef struct {
    GuestRegister sp, result, arguments[4];
} CallRegisters;

/* The processor must have run. Refuses the library if one is not found. */
CallRegisters registers_find(void);

static inline uint64_t register_value(GuestRegister where)
{
    uint64_t value;
    memcpy(&value, where.address, sizeof value);
    return value & where.mask;
}

/* Short cuts for the commonest floating-point arithmetic. */
void floats_install(void);
