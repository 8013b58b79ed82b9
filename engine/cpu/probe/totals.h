/* Executions by thread and block, until Python takes them. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* The layout is COUNT_ROW in events.py. */
typedef struct {
    uint32_t tid, block_id;
    uint64_t count;
} Total;

void totals_add(uint32_t tid, uint32_t block_id, int64_t count);

/* The totals that are not 0, in the order of first sight. Valid until the next addition. */
const Total *totals_take(size_t *length);
