/* Each target has a table of the operations. None is exported, so they are found by their first
 * row, and all are checked.
 */
#include "opcodes.h"

#include "library.h"

/* QEMU's TCGOpDef. */
typedef struct {
    const char *name;
    uint8_t outputs, inputs, constants, operands, flags;
    const void *constraints, *order;
} Definition;

static bool begins_table(const Definition *row)
{
    return row->outputs == 1 && !row->inputs && !row->constants && row->operands == 1 &&
           library_says(row->name, "discard");
}

static void check(const Definition *table, size_t rows, const char *name, size_t number)
{
    if (number >= rows || !library_says(table[number].name, name))
        library_refuse("its operation %zu is not %s", number, name);
}

void opcodes_check(void)
{
    Extent data = library_data();
    unsigned tables = 0;
    const char *at = data.start + -(uintptr_t)data.start % sizeof(void *);
    for (; at + sizeof(Definition) <= data.end; at += sizeof(void *)) {
        const Definition *table = (const Definition *)at;
        if (!begins_table(table))
            continue;
        tables++;
#define CHECK(name, number) check(table, (data.end - at) / sizeof *table, #name, number);
        OPCODES(CHECK)
    }
    library_expect(tables, "the table of operations");
}
