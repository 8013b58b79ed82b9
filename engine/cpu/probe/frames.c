#define _GNU_SOURCE
#include "frames.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Freed frames kept for reuse, which is several times cheaper than a fault of the host. */
#define KEPT_FRAMES 2048
#define WINDOW_BYTES ((size_t)WINDOW_FRAMES << PAGE_BITS)

typedef struct {
    uint32_t *items;
    uint32_t length;
} Stack;

uint8_t *arena;
Frame *frames;

static uint32_t frame_count, limit, in_use;
static uint32_t bottom = 1, top;
static Stack dirty, clean, free_windows;
static size_t host_page;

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
    bool ours = address >= frame_bytes(top) && address < frame_bytes(frame_count);
    if (!ours || !reserve((void *)((uintptr_t)address & -host_page), host_page))
        signal(SIGBUS, SIG_DFL);
}

bool frames_init(uint32_t count, uint32_t anonymous_limit)
{
    host_page = sysconf(_SC_PAGESIZE);
    top = frame_count = count;
    limit = anonymous_limit;
    arena = reserve(NULL, (size_t)count << PAGE_BITS);
    frames = reserve(NULL, count * sizeof *frames);
    dirty.items = reserve(NULL, count * sizeof(uint32_t));
    clean.items = reserve(NULL, count * sizeof(uint32_t));
    free_windows.items = reserve(NULL, count / WINDOW_FRAMES * sizeof(uint32_t));
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    return arena && frames && dirty.items && clean.items && free_windows.items &&
           !sigaction(SIGBUS, &action, NULL) &&
           !lib.mem_map_ptr(lib.uc, 0, (size_t)count << PAGE_BITS, UC_PROT_ALL, arena);
}

uint32_t frames_in_use(void)
{
    return in_use;
}

uint32_t frame_new(uint32_t source)
{
    uint32_t frame;
    if (in_use >= limit)
        return 0;
    if (dirty.length) {
        frame = dirty.items[--dirty.length];
        if (!source)
            memset(frame_bytes(frame), 0, PAGE_BYTES);
    } else if (clean.length) {
        frame = clean.items[--clean.length];
    } else if (bottom < top) {
        frame = bottom++;
    } else {
        return 0;
    }
    if (source)
        memcpy(frame_bytes(frame), frame_bytes(source), PAGE_BYTES);
    frames[frame] = (Frame){.references = 1};
    in_use++;
    return frame;
}

void frame_forget_code(uint32_t frame)
{
    if (frames[frame].flags & FRAME_CODE) {
        uint64_t start = (uint64_t)frame << PAGE_BITS;
        lib.invalidate_code(lib.uc, start, start + PAGE_BYTES);
    }
}

void frame_release(uint32_t frame)
{
    /* A file's frames keep their translations for the next process that maps it. */
    if (--frames[frame].references || frames[frame].flags & FRAME_FILE)
        return;
    frame_forget_code(frame);
    dirty.items[dirty.length++] = frame;
    in_use--;
}

static int descending(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a < b) - (a > b);
}

void frames_trim(void)
{
    if (dirty.length <= KEPT_FRAMES || host_page != PAGE_BYTES)
        return;
    qsort(dirty.items, dirty.length, sizeof *dirty.items, descending);
    for (uint32_t first = 0, last = 0; first < dirty.length; first = ++last) {
        while (last + 1 < dirty.length && dirty.items[last + 1] == dirty.items[last] - 1)
            last++;
        uint8_t *start = frame_bytes(dirty.items[last]);
        size_t bytes = (size_t)(last - first + 1) << PAGE_BITS;
        if (madvise(start, bytes, MADV_DONTNEED))
            memset(start, 0, bytes);
    }
    memcpy(clean.items + clean.length, dirty.items, dirty.length * sizeof *dirty.items);
    clean.length += dirty.length;
    dirty.length = 0;
}

static uint32_t window_new(void)
{
    if (free_windows.length)
        return free_windows.items[--free_windows.length];
    if (top - bottom < WINDOW_FRAMES)
        return 0;
    top -= WINDOW_FRAMES;
    for (uint32_t frame = top; frame < top + WINDOW_FRAMES; frame++)
        frames[frame].flags = FRAME_FILE;
    return top;
}

uint32_t window_map(uint32_t window, int fd, uint64_t offset, bool writable)
{
    uint32_t chosen = window ? window : window_new();
    if (!chosen) {
        errno = ENOMEM;
        return 0;
    }
    int protection = PROT_READ | (writable ? PROT_WRITE : 0);
    if (mmap(frame_bytes(chosen), WINDOW_BYTES, protection, MAP_SHARED | MAP_FIXED, fd, offset) !=
        MAP_FAILED)
        return chosen;
    int cause = errno;
    if (!window)
        window_free(chosen);
    errno = cause;
    return 0;
}

void window_forget_code(uint32_t window)
{
    for (uint32_t frame = window; frame < window + WINDOW_FRAMES; frame++)
        frame_forget_code(frame);
}

void window_free(uint32_t window)
{
    window_forget_code(window);
    for (uint32_t frame = window; frame < window + WINDOW_FRAMES; frame++)
        frames[frame] = (Frame){.flags = FRAME_FILE};
    reserve(frame_bytes(window), WINDOW_BYTES);
    free_windows.items[free_windows.length++] = window;
}
