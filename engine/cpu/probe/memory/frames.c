#define _GNU_SOURCE
#include "memory.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/* Freed frames kept for reuse, which is several times cheaper than a fault of the host. */
#define KEPT_FRAMES 2048
#define WINDOW_BYTES ((size_t)WINDOW_FRAMES << PAGE_BITS)

/* For the signal handler. */
static const Arena *guarded;

static void *reserve(void *at, size_t bytes)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0);
    void *memory = mmap(at, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* A mapped file was cut short. Its lost pages read as zeroes, and the emulator lives on. */
static void on_bus_error(int number, siginfo_t *info, void *context)
{
    uint8_t *address = info->si_addr;
    bool ours = address >= frame_bytes(guarded, guarded->top) &&
                address < frame_bytes(guarded, guarded->count);
    if (!ours || !reserve((void *)((uintptr_t)address & -guarded->host_page), guarded->host_page))
        signal(SIGBUS, SIG_DFL);
}

bool arena_init(Arena *arena, uint32_t count)
{
    size_t bytes = (size_t)count << PAGE_BITS;
    *arena = (Arena){
        .bytes = reserve(NULL, bytes),
        .frames = reserve(NULL, count * sizeof(Frame)),
        .count = count,
        .bottom = 1,
        .top = count,
        .limit = count,
        .dirty = {reserve(NULL, count * sizeof(uint32_t))},
        .clean = {reserve(NULL, count * sizeof(uint32_t))},
        .windows = {reserve(NULL, count / WINDOW_FRAMES * sizeof(uint32_t))},
        .host_page = sysconf(_SC_PAGESIZE),
    };
    guarded = arena;
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    return arena->bytes && arena->frames && arena->dirty.items && arena->clean.items &&
           arena->windows.items && !sigaction(SIGBUS, &action, NULL) &&
           !lib.mem_map_ptr(lib.uc, 0, bytes, UC_PROT_ALL, arena->bytes);
}

uint32_t frame_new(Arena *arena, uint32_t source)
{
    uint32_t frame;
    if (arena->in_use >= arena->limit)
        return 0;
    if (arena->dirty.length) {
        frame = arena->dirty.items[--arena->dirty.length];
        if (!source)
            memset(frame_bytes(arena, frame), 0, PAGE_BYTES);
    } else if (arena->clean.length) {
        frame = arena->clean.items[--arena->clean.length];
    } else if (arena->bottom < arena->top) {
        frame = arena->bottom++;
    } else {
        return 0;
    }
    if (source)
        memcpy(frame_bytes(arena, frame), frame_bytes(arena, source), PAGE_BYTES);
    arena->frames[frame] = (Frame){.references = 1};
    arena->in_use++;
    return frame;
}

static void forget_code(const Arena *arena, uint32_t frame)
{
    if (arena->frames[frame].flags & FRAME_CODE) {
        uint64_t start = (uint64_t)frame << PAGE_BITS;
        lib.invalidate_code(lib.uc, start, start + PAGE_BYTES);
    }
}

void frame_release(Arena *arena, uint32_t frame)
{
    /* A file's frames keep their translations for the next process that maps it. */
    if (--arena->frames[frame].references || arena->frames[frame].flags & FRAME_FILE)
        return;
    forget_code(arena, frame);
    arena->dirty.items[arena->dirty.length++] = frame;
    arena->in_use--;
}

static int descending(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a < b) - (a > b);
}

void arena_trim(Arena *arena)
{
    FreeList *dirty = &arena->dirty, *clean = &arena->clean;
    if (dirty->length <= KEPT_FRAMES || arena->host_page != PAGE_BYTES)
        return;
    qsort(dirty->items, dirty->length, sizeof *dirty->items, descending);
    for (uint32_t first = 0, last = 0; first < dirty->length; first = ++last) {
        while (last + 1 < dirty->length && dirty->items[last + 1] == dirty->items[last] - 1)
            last++;
        uint8_t *start = frame_bytes(arena, dirty->items[last]);
        size_t bytes = (size_t)(last - first + 1) << PAGE_BITS;
        if (madvise(start, bytes, MADV_DONTNEED))
            memset(start, 0, bytes);
    }
    memcpy(clean->items + clean->length, dirty->items, dirty->length * sizeof *dirty->items);
    clean->length += dirty->length;
    dirty->length = 0;
}

static void reset_window(Arena *arena, uint32_t window)
{
    for (uint32_t frame = window; frame < window + WINDOW_FRAMES; frame++)
        arena->frames[frame] = (Frame){.flags = FRAME_FILE};
}

static uint32_t window_new(Arena *arena)
{
    if (arena->windows.length)
        return arena->windows.items[--arena->windows.length];
    if (arena->top - arena->bottom < WINDOW_FRAMES)
        return 0;
    reset_window(arena, arena->top -= WINDOW_FRAMES);
    return arena->top;
}

uint32_t window_map(Arena *arena, uint32_t window, int fd, uint64_t offset, bool writable)
{
    uint32_t chosen = window ?: window_new(arena);
    if (!chosen) {
        errno = ENOMEM;
        return 0;
    }
    int protection = PROT_READ | (writable ? PROT_WRITE : 0);
    void *start = frame_bytes(arena, chosen);
    if (mmap(start, WINDOW_BYTES, protection, MAP_SHARED | MAP_FIXED, fd, offset) != MAP_FAILED)
        return chosen;
    int cause = errno;
    if (!window)
        window_free(arena, chosen);
    errno = cause;
    return 0;
}

void window_forget_code(Arena *arena, uint32_t window)
{
    for (uint32_t frame = window; frame < window + WINDOW_FRAMES; frame++)
        forget_code(arena, frame);
}

void window_free(Arena *arena, uint32_t window)
{
    window_forget_code(arena, window);
    reset_window(arena, window);
    reserve(frame_bytes(arena, window), WINDOW_BYTES);
    arena->windows.items[arena->windows.length++] = window;
}
