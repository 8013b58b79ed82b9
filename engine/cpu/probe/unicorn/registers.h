/* Where QEMU keeps a register. It is up to date between blocks, and faster than `reg_read`. */
#pragma once
#include "library.h"

typedef struct {
    const uint8_t *address;
    uint64_t mask;
} GuestRegister;

/* Those that a C call uses. An argument that is on the stack has no address. */
typedef struct {
    GuestRegister sp, result, arguments[3];
} CallRegisters;

/* The processor must have run. Refuses the library if one is not found. */
CallRegisters registers_find(void);

static inline uint64_t register_value(GuestRegister where)
{
    uint64_t value;
    memcpy(&value, where.address, sizeof value);
    return value & where.mask;
}
