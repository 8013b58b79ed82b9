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
    uint8_t *accesses;
} Block;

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

static inline unsigned access_size(uint8_t kind)
{
    return (kind & ~ACCESS_WRITES) + 1;
}

/* An instruction that zeroes a line may name any byte of it. */
static inline uint64_t access_start(uint8_t kind, uint64_t address)
{
    return access_size(kind) == ZEROED_BYTES ? address & -(uint64_t)ZEROED_BYTES : address;
}
