#include "accesses.h"

/* From QEMU's tcg-opc.h and memop.h. */
enum { OP_STORE_32 = 16, OP_STORE_64 = 77, SIZE_BITS = 3 };

typedef void Generator(void *tcg, uintptr_t value, uintptr_t address, uintptr_t mmu, unsigned how);

uint64_t access_slots[MAX_ACCESSES][2];

static uint8_t kinds[MAX_ACCESSES];
static unsigned count, counts[2];

static Generator *load_32, *load_64, *store_32, *store_64;
static void (*start_function)(void *tcg);
static uintptr_t (*new_constant)(void *tcg, int64_t value);
static void (*free_temporary)(void *tcg, void *temporary);
static void (*generate_operation)(void *tcg, int operation, void *, void *, uintptr_t);

static void leave_address(void *tcg, uintptr_t address, unsigned how, int writes)
{
    if (count == MAX_ACCESSES)
        return;
    uint64_t *place = &access_slots[counts[!!writes]++][!!writes];
    /* A variable is an offset into the generator's context, and an operand is its address. */
    char *slot = (char *)tcg + new_constant(tcg, (intptr_t)place);
    int operation = narrow_addresses() ? OP_STORE_32 : OP_STORE_64;
    generate_operation(tcg, operation, (char *)tcg + address, slot, 0);
    free_temporary(tcg, slot);
    kinds[count++] = ((1 << (how & SIZE_BITS)) - 1) | writes;
}

#define WRAP(name, writes)                                                                         \
    static void on_##name(void *tcg, uintptr_t value, uintptr_t address, uintptr_t mmu,            \
                          unsigned how)                                                            \
    {                                                                                              \
        leave_address(tcg, address, how, writes);                                                  \
        name(tcg, value, address, mmu, how);                                                       \
    }

WRAP(load_32, 0)
WRAP(load_64, 0)
WRAP(store_32, ACCESS_WRITES)
WRAP(store_64, ACCESS_WRITES)

/* QEMU starts again on a block that turns out too long. */
static void on_start_function(void *tcg)
{
    count = counts[false] = counts[true] = 0;
    start_function(tcg);
}

void accesses_install(void)
{
    new_constant = library_find("tcg_const_i64");
    free_temporary = library_find("tcg_temp_free_internal");
    generate_operation = library_find("tcg_gen_op3");
    start_function = library_redirect("tcg_func_start", on_start_function);
    load_32 = library_redirect("tcg_gen_qemu_ld_i32", on_load_32);
    load_64 = library_redirect("tcg_gen_qemu_ld_i64", on_load_64);
    store_32 = library_redirect("tcg_gen_qemu_st_i32", on_store_32);
    store_64 = library_redirect("tcg_gen_qemu_st_i64", on_store_64);
}

void accesses_describe(Counter *counter)
{
    if (!count)
        return;
    counter->access_counts[false] = counts[false];
    counter->access_counts[true] = counts[true];
    counter->accesses = memcpy(allocate(count), kinds, count);
}
