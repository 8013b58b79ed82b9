/* Reads QEMU's TranslationBlock. */
#include "codegen.h"

/* The first fields of QEMU's TranslationBlock, for a guest address type. */
#define TRANSLATION_BLOCK(Address)                                                                 \
    struct {                                                                                       \
        Address pc, cs_base;                                                                       \
        uint32_t flags;                                                                            \
        uint16_t size, instructions;                                                               \
        uint32_t compile_flags, trace_state;                                                       \
        const uint8_t *host_code;                                                                  \
        size_t host_size;                                                                          \
    }

typedef TRANSLATION_BLOCK(uint32_t) Narrow;
typedef TRANSLATION_BLOCK(uint64_t) Wide;

static Wide widened(const void *block)
{
    if (lib.isa->address_bits == 64)
        return *(const Wide *)block;
    const Narrow *from = block;
    return (Wide){.pc = from->pc,
                  .cs_base = from->cs_base,
                  .flags = from->flags,
                  .size = from->size,
                  .instructions = from->instructions,
                  .host_code = from->host_code,
                  .host_size = from->host_size};
}

bool translation_matches(const void *block, uint64_t pc, uint64_t cs_base, uint32_t flags)
{
    Wide from = widened(block);
    uint64_t differences = (from.pc ^ pc) | (from.cs_base ^ cs_base);
    /* The host code follows the block, and QEMU keeps places in it in 16 bits. */
    return !(differences << (64 - lib.isa->address_bits)) && from.flags == flags &&
           from.size <= 2 * PAGE_BYTES && from.instructions - 1u < MAX_BLOCK_INSTRUCTIONS &&
           (uintptr_t)from.host_code - (uintptr_t)block < PAGE_BYTES &&
           from.host_size < 2 * UINT16_MAX;
}

static int64_t read_sleb128(const uint8_t **cursor)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = *(*cursor)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80 && shift < 64);
    return shift < 64 && byte & 0x40 ? value | ~0ull << shift : value;
}

/* A table follows the host code. Each row holds differences from the row before: the PC, the
 * target's other words, and the host address.
 */
void translation_read(const void *block, Translation *translation)
{
    Wide from = widened(block);
    translation->block = block;
    translation->pc = from.pc;
    translation->flags = from.flags;
    translation->size = from.size;
    translation->instructions = from.instructions;
    const uint8_t *cursor = from.host_code + from.host_size;
    InstructionStart start = {from.pc, 0};
    for (int i = 0; i < from.instructions; i++) {
        start.pc += read_sleb128(&cursor);
        start.state += read_sleb128(&cursor);
        for (unsigned word = 2; word <= lib.isa->start_words; word++)
            read_sleb128(&cursor);
        translation->starts[i] = start;
    }
}
