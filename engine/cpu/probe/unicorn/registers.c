#include "cpu.h"

#include <malloc.h>

/* Gives what the register made of the value. */
static uint64_t write_and_read(int id, uint64_t value)
{
    uint64_t held = 0;
    lib.reg_write(lib.uc, id, &value);
    lib.reg_read(lib.uc, id, &held);
    return held;
}

static GuestRegister find(int id)
{
    if (id == ON_STACK)
        return (GuestRegister){0};
    GuestRegister where = {lib.cpu, lib.isa->register_bits == 32 ? UINT32_MAX : UINT64_MAX};
    uint64_t before = 0;
    lib.reg_read(lib.uc, id, &before);
    library_expect(write_and_read(id, UINT64_MAX) == where.mask, "the width of a register");
    /* The registers follow QEMU's CPUState, in the same allocation. */
    const uint8_t *last = where.address + malloc_usable_size(lib.cpu) - sizeof(uint64_t);
    uint64_t mark = write_and_read(id, 0x5eed1e55b10c3a70);
    while (where.address <= last && register_value(where) != mark)
        where.address += 4;
    write_and_read(id, before);
    library_expect(where.address <= last && register_value(where) == before,
                   "the place of a register");
    return where;
}

CallRegisters registers_find(void)
{
    const Isa *isa = lib.isa;
    return (CallRegisters){
        find(isa->sp),
        find(isa->result),
        {find(isa->argument_0), find(isa->argument_1), find(isa->argument_2),
         find(isa->argument_3)},
    };
}
