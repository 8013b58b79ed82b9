/* Knows code objects by their contents, since one that is freed leaves its address to another. */
#include "cpython_code.h"

#define LONGEST_NAME 4096
/* So much of a table of lines helps to tell one function from another. */
#define HASHED_LINE_BYTES 1024
#define MOST_LINE_BYTES (1 << 26)

typedef struct {
    uint32_t block_id;
    PythonLayout *layout;
} LayoutRow;

typedef struct {
    uint32_t hash[2];
    PythonFunction *function;
} FunctionRow;

typedef struct {
    uint32_t function_block_id, line, block_id;
} LineBlockRow;

void cpython_init(CPython *cpython)
{
    cpython->layouts = TABLE(LayoutRow, 1);
    cpython->functions = TABLE(FunctionRow, 2);
    cpython->line_blocks = TABLE(LineBlockRow, 2);
}

const PythonLayout *cpython_layout(CPython *cpython, uint32_t block_id, uint64_t pc)
{
    LayoutRow *row = FIND(cpython->layouts, LayoutRow, block_id);
    if (unlikely(!row)) {
        row = ADD(cpython->layouts, LayoutRow, block_id);
        PythonLayout layout;
        if (cpython->describe(cpython->owner, pc, &layout))
            row->layout = memcpy(allocate(sizeof layout), &layout, sizeof layout);
    }
    return row->layout;
}

uint32_t cpython_line_block(CPython *cpython, const PythonFunction *function, uint32_t line)
{
    LineBlockRow *row = FIND(cpython->line_blocks, LineBlockRow, function->block_id, line);
    if (unlikely(!row)) {
        row = ADD(cpython->line_blocks, LineBlockRow, function->block_id, line);
        row->block_id = cpython->name_line(cpython->owner, function->block_id, line);
    }
    return row->block_id;
}

/* The size of a str, a bytes or a code object follows its count of references and its type. */
static uint64_t size_of(PageTable *pages, uint64_t object)
{
    return pages_peek_word(pages, object + 2 * word_bytes());
}

/* `buffer` has room for the longest. The characters are null if they cannot be read. */
static PythonText read_text(const PythonLayout *layout, PageTable *pages, uint64_t str,
                            uint8_t *buffer)
{
    enum { WIDTH_SHIFT = 2, COMPACT = 0x20, ASCII = 0x40 };
    uint8_t state = 0;
    pages_peek(pages, str + 4 * word_bytes(), &state, 1);
    uint64_t length = size_of(pages, str), start = str + layout->other_text;
    if (!(state & COMPACT))
        start = pages_peek_word(pages, start);
    else if (state & ASCII)
        start = str + layout->ascii_text;
    PythonText text = {NULL, length < LONGEST_NAME ? length : LONGEST_NAME,
                       state >> WIDTH_SHIFT & 7};
    bool sound = text.width == 1 || text.width == 2 || text.width == 4;
    if (sound && pages_peek(pages, start, buffer, text.length * text.width))
        text.characters = buffer;
    return text;
}

static uint64_t hashed(uint64_t hash, const void *bytes, size_t size)
{
    hash += size;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const uint8_t *)bytes + at, likely(at + 8 <= size) ? 8 : size - at);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 29;
    }
    return hash;
}

/* Six bits a byte, the lowest first. The sign is the lowest bit of all. */
static int32_t signed_number(const uint8_t *at, const uint8_t *end)
{
    uint32_t value = 0;
    for (unsigned shift = 0; at < end && shift < 32; shift += 6) {
        value |= (*at & 63u) << shift;
        if (!(*at++ & 64))
            break;
    }
    return value & 1 ? -(int32_t)(value >> 1) : (int32_t)(value >> 1);
}

/* The format is that of CPython's Objects/locations.md. Only an entry's first byte has bit 7. */
static void decode_lines(PythonFunction *function, const uint8_t *table, size_t size)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, NO_PLACE = 15 };
    uint32_t line = function->first_line;
    size_t unit = 0;
    for (const uint8_t *at = table; at < table + size; at++) {
        if (!(*at & 0x80))
            continue;
        unsigned form = *at >> 3 & 15;
        if (form >= NO_COLUMNS && form < NO_PLACE)
            line += signed_number(at + 1, table + size);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            line += form - SAME_LINE;
        /* A module begins on line 0. */
        for (unsigned i = 0; i <= (*at & 7u) && unit < function->units; i++)
            function->lines[unit++] = (int32_t)line > 0 ? line : 1;
    }
    function->units = unit;
}

static PythonFunction *with_lines(PageTable *pages, uint64_t table, size_t size,
                                  uint32_t first_line)
{
    /* An entry stands for eight units at most. */
    size_t room = sizeof(PythonFunction), unit_bytes = sizeof(uint32_t);
    PythonFunction *function = allocate(room + 8 * size * unit_bytes);
    uint8_t *bytes = allocate(size + 1);
    *function = (PythonFunction){.first_line = first_line, .units = 8 * size};
    decode_lines(function, bytes, pages_peek(pages, table, bytes, size) ? size : 0);
    free(bytes);
    return reallocate(function, room + function->units * unit_bytes);
}

const PythonFunction *cpython_function(CPython *cpython, const PythonLayout *layout,
                                       PageTable *pages, uint64_t code)
{
    uint8_t name_bytes[4 * LONGEST_NAME], file_bytes[4 * LONGEST_NAME], lines[HASHED_LINE_BYTES];
    PythonText name =
        read_text(layout, pages, pages_peek_word(pages, code + layout->name), name_bytes);
    PythonText file =
        read_text(layout, pages, pages_peek_word(pages, code + layout->file), file_bytes);
    uint64_t table = pages_peek_word(pages, code + layout->line_table);
    size_t size = size_of(pages, table), part = size < sizeof lines ? size : sizeof lines;
    table += 4 * word_bytes();
    uint32_t first_line;
    if (!name.characters || !file.characters || size > MOST_LINE_BYTES ||
        !pages_peek(pages, table, lines, part) ||
        !pages_peek(pages, code + layout->first_line, &first_line, sizeof first_line))
        return NULL;

    uint64_t hash = hashed((uint64_t)first_line << 32 | size, lines, part);
    hash = hashed(hash + name.width, name_bytes, name.length * name.width);
    hash = hashed(hash + file.width, file_bytes, file.length * file.width);
    const FunctionRow *known = FIND(cpython->functions, FunctionRow, hash, hash >> 32);
    if (likely(known))
        return known->function;
    PythonFunction *function = with_lines(pages, table, size, first_line);
    if (!cpython->name(cpython->owner, name, file, function)) {
        free(function);
        return NULL;
    }
    return ADD(cpython->functions, FunctionRow, hash, hash >> 32)->function = function;
}
