#include "translation.h"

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

#define READ(Address, pointer)                                                                     \
    ({                                                                                             \
        const TRANSLATION_BLOCK(Address) *from = (pointer);                                        \
        (Translation){from->pc, from->flags, from->size, from->instructions,                       \
                      from->host_code + from->host_size};                                          \
    })

Translation translation_read(const void *block)
{
    return narrow_addresses() ? READ(uint32_t, block) : READ(uint64_t, block);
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
    } while (byte & 0x80);
    return shift < 64 && byte & 0x40 ? value | ~0ull << shift : value;
}

/* A row of the table holds differences from the row before: the PC, one or two words of the
 * target's own, and the host address.
 */
void translation_starts(const Translation *translation, InstructionStart *starts)
{
    int skipped = lib.target == TARGET_I386 || lib.target == TARGET_X86_64 ? 1 : 2;
    const uint8_t *cursor = translation->search_table;
    InstructionStart start = {translation->pc, 0};
    for (int i = 0; i < translation->instructions; i++) {
        start.pc += read_sleb128(&cursor);
        start.state += read_sleb128(&cursor);
        for (int word = 0; word < skipped; word++)
            read_sleb128(&cursor);
        starts[i] = start;
    }
}
