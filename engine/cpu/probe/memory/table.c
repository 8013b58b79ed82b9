#include "table.h"

static void enter(Table *table, size_t position)
{
    const uint32_t *key = (const uint32_t *)(table->rows + position * table->row_bytes);
    size_t at = table_hash(key, table->key_words);
    while (table->cells[at & table->mask])
        at++;
    table->cells[at & table->mask] = position + 1;
}

/* Sparse, since a second probe is a mispredicted branch in the block hook. */
#define CELLS_PER_ROW 4

static void resize(Table *table, size_t cells)
{
    free(table->cells);
    table->mask = cells - 1;
    table->cells = allocate(cells * sizeof *table->cells);
    table->rows = reallocate(table->rows, cells / CELLS_PER_ROW * table->row_bytes);
    for (size_t i = 0; i < table->length; i++)
        enter(table, i);
}

void *table_add(Table *table, const uint32_t *key)
{
    if (table->length == (table->mask + 1) / CELLS_PER_ROW)
        resize(table, table->mask ? 2 * (table->mask + 1) : 4096);
    uint8_t *row = table->rows + table->length * table->row_bytes;
    memset(row, 0, table->row_bytes);
    memcpy(row, key, 4 * table->key_words);
    enter(table, table->length++);
    return row;
}

void table_empty(Table *table)
{
    size_t cells = table->mask + 1, used = table->length;
    table->length = 0;
    if (cells > 4096 && used < cells / CELLS_PER_ROW / 8)
        resize(table, cells / 4);
    else if (used)
        memset(table->cells, 0, cells * sizeof *table->cells);
}

void table_free(Table *table)
{
    free(table->rows);
    free(table->cells);
}
