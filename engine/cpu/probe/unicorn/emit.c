/* All that the probes add to generated code, or leave out of it.
 *
 * Each load and store leaves its address in a slot of its own, at the price of one host
 * instruction. Unicorn's memory hooks, or an MMIO alias of the arena, take tens of nanoseconds.
 */
#include "emit.h"

#include "codegen.h"
#include "cpu.h"

/* MO_SIZE in QEMU's memop.h. */
#define SIZE_BITS 3
/* A power of two, well above the number of helpers that are swapped. */
#define SWAP_SLOTS 1024
#define MAX_CONSTANTS 128
/* QEMU's TCG_MAX_TEMPS. */
#define MAX_VARIABLES 512
/* TCG_OPF_CALL_CLOBBER, which calls and the guest's accesses have. */
#define CALLS_OUT 4

/* QEMU's TCGOpDef. */
typedef struct {
    const char *name;
    uint8_t outputs, inputs, constants, operands, flags;
    const void *constraints, *order;
} Definition;

/* The first fields of QEMU's TCGOp. */
typedef struct Operation {
    unsigned opcode : 8, inputs : 4, results : 4;
    struct Operation *next;
    void *back;
    void *operands[MAX_CALL_ARGUMENTS + 3];
} Operation;

/* QEMU's TCGTemp. They form an array, which begins with "env" and the other globals. */
struct Variable {
    uint64_t state, value;
    Value base;
    intptr_t offset;
    const char *name;
    void *pass_data[2];
};

typedef struct {
    void *helper, *replacement;
    Effect effect;
} Swap;

/* QEMU's generators name a variable by its offset in their context. */
typedef void Generator(void *tcg, uintptr_t value, uintptr_t address, uintptr_t mmu, unsigned how);

uint64_t access_slots[MAX_ACCESSES][2];

static struct {
    char *tcg;
    Value globals, sp;
    const Definition *definitions;
    /* Where QEMU keeps the block's first operation. */
    Operation *const *first;
    Editor *editor;
    bool leaves_addresses, calls_are_checked;
    Accesses accesses;
    /* Those of the block that have been translated. */
    unsigned instructions;
    Swap swaps[SWAP_SLOTS];
    Value constants[MAX_CONSTANTS];
    unsigned constant_count;

    void *exit_check, *zeroing;
    /* By whether they write, and whether the value has 64 bits. */
    Generator *access[2][2];
    void (*start)(void *tcg);
    void (*call)(void *tcg, void *function, Value result, int count, const Value *arguments);
    Operation *(*append)(void *tcg, Opcode opcode);
    void (*remove)(void *tcg, Operation *operation);
    uintptr_t (*new_constant)(void *tcg, int64_t value);
    uintptr_t (*new_constant_32)(void *tcg, int32_t value);
    void (*free_temporary)(void *tcg, Value temporary);
} emitter;

static Value variable_at(uintptr_t offset)
{
    return (Value)(emitter.tcg + offset);
}

static uintptr_t offset_of(Value value)
{
    return (char *)value - emitter.tcg;
}

static Value until_end(uintptr_t offset)
{
    if (emitter.constant_count == MAX_CONSTANTS)
        abort();
    return emitter.constants[emitter.constant_count++] = variable_at(offset);
}

Value emit_constant(int64_t number)
{
    return until_end(emitter.new_constant(emitter.tcg, number));
}

Value emit_constant_32(int32_t number)
{
    return until_end(emitter.new_constant_32(emitter.tcg, number));
}

Value emit_global(const char *name)
{
    for (Value global = emitter.globals; global && global->name; global++)
        if (!strcmp(global->name, name))
            return global;
    library_refuse("it has no variable %s", name);
    stop_now((Stop){REASON_ILLEGAL}, 0);
}

void emit_operation(Opcode opcode, void *const *operands, unsigned count)
{
    memcpy(emitter.append(emitter.tcg, opcode)->operands, operands, count * sizeof *operands);
}

static void describe(Operation *operation, const Call *call)
{
    void **operand = operation->operands;
    operation->results = call->result != NULL;
    operation->inputs = call->count;
    if (call->result)
        *operand++ = call->result;
    for (unsigned i = 0; i < call->count; i++)
        *operand++ = call->arguments[i];
    *operand++ = call->function;
    *operand = NUMBER(call->effect);
}

/* Returns from the caller if an editor takes the thing. */
#define OFFER(Kind, field)                                                                         \
    for (Editor *top = emitter.editor, *editor = top; editor; editor = editor->outer)              \
        if (editor->field) {                                                                       \
            Kind copy = *field;                                                                    \
            emitter.editor = editor->outer;                                                        \
            editor->field(editor, &copy);                                                          \
            emitter.editor = top;                                                                  \
            return;                                                                                \
        }

/* QEMU's own way to call takes only the functions in its table of helpers. */
void emit_call(const Call *call)
{
    OFFER(Call, call)
    describe(emitter.append(emitter.tcg, OP_call), call);
}

static Swap *swap_slot(const void *helper)
{
    size_t slot = (uintptr_t)helper >> 4;
    while (emitter.swaps[slot % SWAP_SLOTS].helper &&
           emitter.swaps[slot % SWAP_SLOTS].helper != helper)
        slot++;
    return &emitter.swaps[slot % SWAP_SLOTS];
}

void *emit_swap(const char *name, void *replacement, Effect effect)
{
    void *helper = library_find(name);
    if (helper)
        *swap_slot(helper) = (Swap){helper, replacement, effect};
    return helper;
}

unsigned access_bytes(const Access *access)
{
    return 1 << (access->how & SIZE_BITS);
}

static void leave_address(Value address, unsigned bytes, bool writes)
{
    Accesses *accesses = &emitter.accesses;
    unsigned count = accesses->counts[false] + accesses->counts[true];
    if (!emitter.leaves_addresses || count == MAX_ACCESSES)
        return;
    unsigned index = accesses->counts[writes]++;
    uint64_t *place = &access_slots[index][writes];
    Value slot = variable_at(emitter.new_constant(emitter.tcg, (intptr_t)place));
    Opcode store = lib.isa->address_bits == 32 ? OP_st_i32 : OP_st_i64;
    emit_operation(store, (void *[]){address, slot, NUMBER(0)}, 3);
    emitter.free_temporary(emitter.tcg, slot);
    accesses->kinds[count] = (bytes - 1) | (writes ? ACCESS_WRITES : 0);
    accesses->lines[writes][index] = emitter.instructions + 1;
}

void emit_access(const Access *access)
{
    OFFER(Access, access)
    leave_address(access->address, access_bytes(access), access->writes);
    emitter.access[access->writes][access->value_is_wide](
        emitter.tcg, offset_of(access->value), offset_of(access->address), access->mmu_index,
        access->how);
}

#define WRAP(name, writes, wide)                                                                   \
    static void name(void *tcg, uintptr_t value, uintptr_t address, uintptr_t mmu, unsigned how)   \
    {                                                                                              \
        emit_access(&(Access){variable_at(value), variable_at(address), writes, wide, mmu, how});  \
    }

WRAP(on_load_32, false, false)
WRAP(on_load_64, false, true)
WRAP(on_store_32, true, false)
WRAP(on_store_64, true, true)

void emit_push(Editor *editor)
{
    editor->outer = emitter.editor;
    emitter.editor = editor;
}

void emit_pop(void)
{
    emitter.editor = emitter.editor->outer;
}

static bool calls_are_edited(void)
{
    const Editor *editor = emitter.editor;
    while (editor && !editor->call)
        editor = editor->outer;
    return editor;
}

void emit_restate(uint64_t state)
{
    Operation *last = emitter.append(emitter.tcg, OP_call), *start = last;
    while (start->opcode != OP_insn_start)
        start = (Operation *)((char *)start->back - offsetof(Operation, next));
    start->operands[1] = NUMBER(state);
    emitter.remove(emitter.tcg, last);
}

void emit_end(void)
{
    emitter.instructions++;
    while (emitter.constant_count)
        emitter.free_temporary(emitter.tcg, emitter.constants[--emitter.constant_count]);
}

bool emit_loads_sp(void)
{
    if (!emitter.globals)
        return false;
    Value sp = emitter.sp = emitter.sp ?: emit_global(lib.isa->sp_name);
    bool from_sp[MAX_VARIABLES] = {0};
    from_sp[sp - emitter.globals] = true;
    for (const Operation *operation = *emitter.first; operation; operation = operation->next) {
        const Definition *definition = &emitter.definitions[operation->opcode];
        const Value *operands = (const Value *)operation->operands;
        unsigned outputs = operation->opcode == OP_call ? operation->results : definition->outputs;
        bool derived = false;
        for (unsigned i = 0; i < definition->inputs && !(definition->flags & CALLS_OUT); i++)
            derived |= from_sp[operands[outputs + i] - emitter.globals];
        /* A distance from SP is no address on its stack. */
        if (operation->opcode == OP_sub_i32 || operation->opcode == OP_sub_i64)
            derived &= !from_sp[operands[2] - emitter.globals];
        for (unsigned i = 0; i < outputs; i++)
            from_sp[operands[i] - emitter.globals] = derived;
        if (!from_sp[sp - emitter.globals])
            return true;
    }
    return false;
}

/* QEMU starts again on a block that turns out too long. */
static void on_start(void *tcg)
{
    emitter.tcg = tcg;
    emitter.editor = NULL;
    emitter.constant_count = emitter.instructions = 0;
    emitter.accesses.counts[false] = emitter.accesses.counts[true] = 0;
    emitter.start(tcg);
    Operation *mark = emitter.append(tcg, OP_call);
    emitter.first = mark->back;
    emitter.remove(tcg, mark);
}

/* The globals come just before a block's first temporary. */
static void find_globals(Value temporary)
{
    for (unsigned back = 1; back < MAX_VARIABLES && !emitter.globals; back++)
        if (library_says(temporary[-(int)back].name, "env"))
            emitter.globals = temporary - back;
    Value env = emitter.globals;
    library_expect(env && env[2].base == env, "the layout of a variable");
}

/* Has QEMU make a call, and compares it with one of ours. */
static void call_and_check(const Call *call)
{
    Operation *ours = emitter.append(emitter.tcg, OP_call), expected = {0};
    emitter.call(emitter.tcg, call->function, call->result, call->count, call->arguments);
    describe(&expected, call);
    const Operation *theirs = ours->next;
    size_t compared = (expected.results + expected.inputs + 1) * sizeof(void *);
    library_expect(theirs && theirs->opcode == OP_call && theirs->inputs == expected.inputs &&
                       theirs->results == expected.results &&
                       !memcmp(theirs->operands, expected.operands, compared),
                   "the layout of a call");
    emitter.remove(emitter.tcg, ours);
    find_globals(call->arguments[call->count - 1]);
    emitter.calls_are_checked = true;
}

/* Unicorn calls a helper after every load and store, and at the start of every block, in case a
 * hook has asked it to stop. The probes leave generated code themselves, so none is needed.
 */
static void on_call(void *tcg, void *function, Value result, int count, const Value *arguments)
{
    if (function == emitter.exit_check)
        return;
    if (function == emitter.zeroing)
        leave_address(arguments[count - 1], ZEROED_BYTES, true);
    const Swap *swap = swap_slot(function);
    Call call = {swap->replacement ?: function, swap->effect, result, count};
    memcpy(call.arguments, arguments, count * sizeof *arguments);
    if (unlikely(!emitter.calls_are_checked))
        call_and_check(&call);
    else if (swap->replacement || calls_are_edited())
        emit_call(&call);
    else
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
    const char *at = data.start + -(uintptr_t)data.start % sizeof(void *);
    for (; at + sizeof(Definition) <= data.end; at += sizeof(void *)) {
        const Definition *table = (const Definition *)at;
        if (!begins_table(table))
            continue;
        emitter.definitions = table;
#define CHECK(opcode, number)                                                                      \
    if (number >= (data.end - at) / sizeof *table || !library_says(table[number].name, #opcode))   \
        library_refuse("its operation %d is not %s", number, #opcode);
        OPCODES(CHECK)
    }
    library_expect(emitter.definitions, "the table of operations");
}

void emit_install(bool leaves_addresses)
{
    check_opcodes();
    emitter.leaves_addresses = leaves_addresses;
    emitter.exit_check = library_find("helper_check_exit_request");
    emitter.new_constant = library_find("tcg_const_i64");
    emitter.new_constant_32 = library_find("tcg_const_i32");
    emitter.free_temporary = library_find("tcg_temp_free_internal");
    emitter.append = library_find("tcg_emit_op");
    emitter.remove = library_find("tcg_op_remove");
    emitter.call = library_redirect("tcg_gen_callN", on_call);
    emitter.start = library_redirect("tcg_func_start", on_start);
    emitter.access[false][false] = library_redirect("tcg_gen_qemu_ld_i32", on_load_32);
    emitter.access[false][true] = library_redirect("tcg_gen_qemu_ld_i64", on_load_64);
    emitter.access[true][false] = library_redirect("tcg_gen_qemu_st_i32", on_store_32);
    emitter.access[true][true] = library_redirect("tcg_gen_qemu_st_i64", on_store_64);
}

void emit_counts_as_zeroing(const char *helper)
{
    emitter.zeroing = library_find(helper);
}

const Accesses *emit_accesses(void)
{
    return &emitter.accesses;
}
