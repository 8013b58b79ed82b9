/* CPython's code objects, read from outside. */
#pragma once
#include "../memory/memory.h"
#include "../memory/table.h"

/* `Layout` of engine/symbols/cpython.py, which says what each offset is. */
typedef struct {
    uint16_t cframe, current_frame;
    uint16_t code, previous, instruction, owner;
    uint16_t flags, first_line, file, name, line_table, bytecode;
    uint16_t ascii_text, other_text;
} PythonLayout;

/* A str, as characters of `width` bytes. */
typedef struct {
    const uint8_t *characters;
    size_t length, width;
} PythonText;

/* What all code objects with the same name, file and lines have in common. */
typedef struct {
    uint32_t block_id;
    int watch;
    uint32_t first_line;
    /* The line of each 16-bit unit of the bytecode. */
    size_t units;
    uint32_t lines[];
} PythonFunction;

/* Its questions give false or NO_ID if they have no answer. */
typedef struct {
    /* By the first block of the evaluation loop; by a hash of what names them; by line. */
    Table layouts, functions, line_blocks;
    bool (*describe)(void *owner, uint64_t pc, PythonLayout *layout);
    /* Fills in the block and the watch. */
    bool (*name)(void *owner, PythonText name, PythonText file, PythonFunction *function);
    uint32_t (*name_line)(void *owner, uint32_t block_id, uint32_t line);
    /* Told when the loop itself calls what is no known function, unless in the image `told_tag`. */
    void (*left_loop)(void *owner, uint64_t pc);
    uint64_t told_tag;
    void *owner;
} CPython;

void cpython_init(CPython *cpython);
/* Null for a version that is not known. */
const PythonLayout *cpython_layout(CPython *cpython, uint32_t block_id, uint64_t pc);
/* Null if the code object cannot be read. */
const PythonFunction *cpython_function(CPython *cpython, const PythonLayout *layout,
                                       PageTable *pages, uint64_t code);
/* The block that stands for a line of a function, where that makes a call. */
uint32_t cpython_line_block(CPython *cpython, const PythonFunction *function, uint32_t line);
