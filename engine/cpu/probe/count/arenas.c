/* Which blocks lie in an arena that can be freed at once, as a heap of mimalloc's can. */
#include "count.h"

/* Its blocks may have been freed since, and their addresses taken by others. */
typedef struct {
    uint64_t address;
    uint64_t *blocks;
    size_t length;
} GuestArena;

/* The arena that last gave out an address, or that a thread has chosen. 0 is none. */
typedef struct {
    uint64_t key, arena;
} Choice;

typedef struct Arenas {
    Table all, of_blocks, of_threads;
} Arenas;

#define KEY(number) (uint32_t)(number), (uint32_t)((uint64_t)(number) >> 32)

static Arenas *arenas_of(Space *space)
{
    if (!space->arenas) {
        space->arenas = allocate(sizeof(Arenas));
        *space->arenas = (Arenas){TABLE(GuestArena, 2), TABLE(Choice, 2), TABLE(Choice, 2)};
    }
    return space->arenas;
}

void arenas_choose(Core *core, uint64_t arena)
{
    FIND_OR_ADD(arenas_of(core->space)->of_threads, Choice, KEY(core->tid))->arena = arena;
}

uint64_t arenas_chosen(Core *core)
{
    Arenas *arenas = core->space->arenas;
    const Choice *choice = arenas ? FIND(arenas->of_threads, Choice, KEY(core->tid)) : NULL;
    return choice ? choice->arena : 0;
}

void arenas_add(Core *core, uint64_t address, uint64_t block)
{
    if (!address && !core->space->arenas)
        return;
    Arenas *arenas = arenas_of(core->space);
    Choice *choice = FIND(arenas->of_blocks, Choice, KEY(block));
    if (address == (choice ? choice->arena : 0))
        return;
    (choice ?: ADD(arenas->of_blocks, Choice, KEY(block)))->arena = address;
    if (!address)
        return;
    GuestArena *arena = FIND_OR_ADD(arenas->all, GuestArena, KEY(address));
    /* It is full at each power of two. */
    if (!(arena->length & (arena->length - 1)))
        arena->blocks = reallocate(arena->blocks, (2 * arena->length + 1) * sizeof block);
    arena->blocks[arena->length++] = block;
}

void arenas_end(Core *core, uint64_t address, bool frees)
{
    if (arenas_chosen(core) == address)
        arenas_choose(core, 0);
    Arenas *arenas = arenas_of(core->space);
    GuestArena *arena = FIND_OR_ADD(arenas->all, GuestArena, KEY(address));
    for (size_t i = 0; i < arena->length; i++) {
        Choice *choice = FIND(arenas->of_blocks, Choice, KEY(arena->blocks[i]));
        if (choice->arena != address)
            continue;
        choice->arena = 0;
        if (frees)
            heap_note_free(core, arena->blocks[i]);
    }
    free(arena->blocks);
    *arena = (GuestArena){address};
}

void arenas_forget(Space *space)
{
    Arenas *arenas = space->arenas;
    if (!arenas)
        return;
    for (size_t i = 0; i < arenas->all.length; i++)
        free(((GuestArena *)arenas->all.rows)[i].blocks);
    table_free(&arenas->all);
    table_free(&arenas->of_blocks);
    table_free(&arenas->of_threads);
    free(arenas);
    space->arenas = NULL;
}
