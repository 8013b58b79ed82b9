/* Rows of counts, found by their first 32-bit words, until Python takes them. */
#pragma once
#include "../unicorn/common.h"

#define NO_ID UINT32_MAX
/* Rows have no padding, as in engine/layouts.py. */
#define ROW struct __attribute__((packed))

typedef struct {
    unsigned key_words, row_bytes;
    /* In the order of first sight. */
    uint8_t *rows;
    size_t length, mask;
    /* Open addressing; holds a row's position plus one. */
    uint32_t *cells;
} Table;

#define TABLE(Row, key_words) ((Table){key_words, sizeof(Row), .cells = allocate(sizeof(uint32_t))})

static inline size_t table_hash(const uint32_t *key, unsigned words)
{
    static const uint64_t odd[] = {0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f, 0xd6e8feb86659fd93,
                                   0xff51afd7ed558ccd};
    uint64_t sum = 0;
#pragma GCC unroll 4
    for (unsigned i = 0; i < words; i++)
        sum += key[i] * odd[i];
    return sum >> 36;
}

static inline bool row_has_key(const void *row, const uint32_t *key, unsigned words)
{
    uint32_t differences = 0;
#pragma GCC unroll 4
    for (unsigned i = 0; i < words; i++)
        differences |= ((const uint32_t *)row)[i] ^ key[i];
    return !differences;
}

/* Null if there is no such row. The sizes are the table's own, as constants for speed. */
static inline void *table_find(Table *table, const uint32_t *key, unsigned words, size_t row_bytes)
{
    for (size_t at = table_hash(key, words);; at++) {
        uint32_t cell = table->cells[at & table->mask];
        if (unlikely(!cell))
            return NULL;
        uint8_t *row = table->rows + (cell - 1) * row_bytes;
        if (row_has_key(row, key, words))
            return row;
    }
}

/* A new row, 0 but for its key. Earlier rows may move. */
void *table_add(Table *table, const uint32_t *key);
void table_empty(Table *table);
void table_free(Table *table);

#define FIND(table, Row, ...)                                                                      \
    ({                                                                                             \
        const uint32_t key_[] = {__VA_ARGS__};                                                     \
        (Row *)table_find(&(table), key_, sizeof key_ / 4, sizeof(Row));                           \
    })
#define ADD(table, Row, ...) ((Row *)table_add(&(table), (const uint32_t[]){__VA_ARGS__}))
#define FIND_OR_ADD(...) (FIND(__VA_ARGS__) ?: ADD(__VA_ARGS__))
