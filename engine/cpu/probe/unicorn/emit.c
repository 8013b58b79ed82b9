/* All that the probes add to generated code, or leave out of it.
 *
 * Each load and store leaves its address in a slot of its own, at the price of one host
 * instruction. Unicorn's memory hooks, or an MMIO alias of the arena, take tens of nanoseconds.
 */
#include "codegen.h"

/* MO_SIZE in QEMU's memop.h. */
#define SIZE_BITS 3

/* The operations of QEMU's code generator that are used here: name and number, from tcg-opc.h. */
#define OPCODES(OPCODE) OPCODE(st_i32, 16) OPCODE(st_i64, 77)
#define DECLARE(name, number) OP_##name = number,
typedef enum { OPCODES(DECLARE) } Opcode;

/* QEMU's TCGOpDef. */
typedef struct {
    const char *name;
    uint8_t outputs, inputs, constants, operands, flags;
    const void *constraints, *order;
} Definition;

typedef void Generator(void *tcg, uintptr_t value, uintptr_t address, uintptr_t mmu, unsigned how);

uint64_t access_slots[MAX_ACCESSES][2];

static struct {
    Accesses accesses;
    void *exit_check;
    Generator *load_32, *load_64, *store_32, *store_64;
    void (*start)(void *tcg);
    void (*call)(void *tcg, void *function, void *result, int count, void *arguments);
    void (*operation)(void *tcg, Opcode opcode, void *, void *, uintptr_t);
    uintptr_t (*new_constant)(void *tcg, int64_t value);
    void (*free_temporary)(void *tcg, void *temporary);
} emitter;

static void leave_address(void *tcg, uintptr_t address, unsigned how, bool writes)
{
    Accesses *accesses = &emitter.accesses;
    unsigned count = accesses->counts[false] + accesses->counts[true];
    if (count == MAX_ACCESSES)
        return;
    uint64_t *place = &access_slots[accesses->counts[writes]++][writes];
    /* A variable is an offset into the generator's context, and an operand is its address. */
    char *slot = (char *)tcg + emitter.new_constant(tcg, (intptr_t)place);
    Opcode store = lib.isa->address_bits == 32 ? OP_st_i32 : OP_st_i64;
    emitter.operation(tcg, store, (char *)tcg + address, slot, 0);
    emitter.free_temporary(tcg, slot);
    accesses->kinds[count] = ((1 << (how & SIZE_BITS)) - 1) | (writes ? ACCESS_WRITES : 0);
}

#define WRAP(name, writes)                                                                         \
    static void on_##name(void *tcg, uintptr_t value, uintptr_t address, uintptr_t mmu,            \
                          unsigned how)                                                            \
    {                                                                                              \
        leave_address(tcg, address, how, writes);                                                  \
        emitter.name(tcg, value, address, mmu, how);                                               \
    }

WRAP(load_32, false)
WRAP(load_64, false)
WRAP(store_32, true)
WRAP(store_64, true)

/* QEMU starts again on a block that turns out too long. */
static void on_start(void *tcg)
{
    emitter.accesses.counts[false] = emitter.accesses.counts[true] = 0;
    emitter.start(tcg);
}

/* Unicorn calls a helper after every load and store, and at the start of every block, in case a
 * hook has asked it to stop. The probes leave generated code themselves, so none is needed.
 */
static void on_call(void *tcg, void *function, void *result, int count, void *arguments)
{
    if (function != emitter.exit_check)
        emitter.call(tcg, function, result, count, arguments);
}

static bool begins_table(const Definition *row)
{
    return row->outputs == 1 && !row->inputs && !row->constants && row->operands == 1 &&
           library_says(row->name, "discard");
}

/* Each target has a table of the operations. None is exported, so they are found by their first
 * row, and all are checked.
 */
static void check_opcodes(void)
{
    Extent data = library_data();
    unsigned tables = 0;
    const char *at = data.start + -(uintptr_t)data.start % sizeof(void *);
    for (; at + sizeof(Definition) <= data.end; at += sizeof(void *)) {
        const Definition *table = (const Definition *)at;
        if (!begins_table(table))
            continue;
        tables++;
#define CHECK(opcode, number)                                                                      \
    if (number >= (data.end - at) / sizeof *table || !library_says(table[number].name, #opcode))   \
        library_refuse("its operation %d is not %s", number, #opcode);
        OPCODES(CHECK)
    }
    library_expect(tables, "the table of operations");
}

void emit_install(bool leaves_addresses)
{
    check_opcodes();
    emitter.exit_check = library_find("helper_check_exit_request");
    emitter.call = library_redirect("tcg_gen_callN", on_call);
    if (!leaves_addresses)
        return;
    emitter.new_constant = library_find("tcg_const_i64");
    emitter.free_temporary = library_find("tcg_temp_free_internal");
    emitter.operation = library_find("tcg_gen_op3");
    emitter.start = library_redirect("tcg_func_start", on_start);
    emitter.load_32 = library_redirect("tcg_gen_qemu_ld_i32", on_load_32);
    emitter.load_64 = library_redirect("tcg_gen_qemu_ld_i64", on_load_64);
    emitter.store_32 = library_redirect("tcg_gen_qemu_st_i32", on_store_32);
    emitter.store_64 = library_redirect("tcg_gen_qemu_st_i64", on_store_64);
}

const Accesses *emit_accesses(void)
{
    return &emitter.accesses;
}
