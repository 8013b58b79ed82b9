/* What the simulation knows of a translated block. */
#pragma once
#include "../memory/memory.h"
#include "../unicorn/codegen.h"

typedef struct {
    /* The loads, and the stores. */
    uint16_t access_counts[2];
    /* The `recent_code_key` of its last byte. */
    uint32_t last_key;
    uint32_t id;
    /* The BRANCH_ bits. */
    uint8_t branch;
    /* The address after the block, and its image's `code_tag`. */
    uint64_t end, tag;
    /* The kind of each load and store, in order. */
    union {
        uint8_t few[8], *many;
    } accesses;
    /* For each load and then each store: the place of its instruction, from 1. */
    uint16_t *lines;
} Block;

static inline unsigned block_access_count(const Block *block)
{
    return block->access_counts[false] + block->access_counts[true];
}

static inline bool block_has_many(const Block *block)
{
    return block_access_count(block) > sizeof block->accesses.few;
}

static inline const uint8_t *block_accesses(const Block *block)
{
    return block_has_many(block) ? block->accesses.many : block->accesses.few;
}

/* `index` is the access's among the block's loads, or among its stores. */
static inline unsigned block_line(const Block *block, unsigned index, bool writes)
{
    return block->lines[index + (writes ? block->access_counts[false] : 0)];
}

static inline void block_set_accesses(Block *block, const Accesses *accesses)
{
    unsigned loads = accesses->counts[false], stores = accesses->counts[true];
    memcpy(block->access_counts, accesses->counts, sizeof accesses->counts);
    if (!(loads + stores))
        return;
    if (block_has_many(block))
        block->accesses.many = allocate(loads + stores);
    memcpy((uint8_t *)block_accesses(block), accesses->kinds, loads + stores);
    block->lines = allocate((loads + stores) * sizeof *block->lines);
    memcpy(block->lines, accesses->lines[false], loads * sizeof *block->lines);
    memcpy(block->lines + loads, accesses->lines[true], stores * sizeof *block->lines);
}

static inline void block_free(Block *block)
{
    if (block_has_many(block))
        free(block->accesses.many);
    free(block->lines);
}

/* Empties the slots of all but its first instructions. */
static inline void block_drop_accesses(const Block *block, unsigned instructions)
{
    for (unsigned writes = 0; writes < 2; writes++)
        for (unsigned index = 0; index < block->access_counts[writes]; index++)
            if (block_line(block, index, writes) > instructions)
                access_slots[index][writes] = 0;
}

/* A tag lies above every guest address, and keeps the same address of two images, or of two
 * processes' data, apart in a cache.
 */
static inline uint64_t code_tag(uint32_t image_id)
{
    return (uint64_t)(2 * image_id + 1) << ADDRESS_BITS;
}

static inline uint64_t data_tag(uint32_t space_number)
{
    return (uint64_t)(2 * space_number) << ADDRESS_BITS;
}

static inline bool is_code(uint64_t tagged)
{
    return tagged >> ADDRESS_BITS & 1;
}

static inline unsigned access_size(uint8_t kind)
{
    return (kind & ~ACCESS_WRITES) + 1;
}

/* An instruction that zeroes a line may name any byte of it. */
static inline uint64_t access_start(uint8_t kind, uint64_t address)
{
    return access_size(kind) == ZEROED_BYTES ? address & -(uint64_t)ZEROED_BYTES : address;
}
