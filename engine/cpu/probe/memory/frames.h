/* Physical memory: one host mapping, in frames of a page.
 *
 * Anonymous frames are handed out from the bottom. Windows onto host files, of WINDOW_FRAMES
 * each, come from the top. Frame 0 stands for none.
 */
#pragma once
#include "../unicorn/library.h"

#define WINDOW_FRAMES 64

enum {
    /* Translations may have been made from it, so every write to it must be checked. */
    FRAME_CODE = 1,
    FRAME_FILE = 2,
    /* A TLB entry may let stores reach it unchecked. */
    FRAME_UNCHECKED = 4,
};

typedef struct {
    uint32_t references;
    /* The TLB generation in which it was last filled. */
    uint16_t generation;
    uint8_t flags;
} Frame;

typedef struct {
    uint32_t *items;
    uint32_t length;
} FreeList;

typedef struct {
    uint8_t *bytes;
    Frame *frames;
    /* Frames from `bottom` up to `top` have never been used. */
    uint32_t count, bottom, top;
    /* Of anonymous frames. */
    uint32_t in_use, limit;
    FreeList dirty, clean, windows;
    size_t host_page;
} Arena;

static inline uint8_t *frame_bytes(const Arena *arena, uint32_t frame)
{
    return arena->bytes + ((uint64_t)frame << PAGE_BITS);
}

/* False if the host has no room. The limit starts as `count`. */
bool arena_init(Arena *arena, uint32_t count);
/* Returns freed frames to the host, once there are enough of them. */
void arena_trim(Arena *arena);

/* A frame with one reference, holding a copy of `source` or zeroes; 0 at the limit. */
uint32_t frame_new(Arena *arena, uint32_t source);
void frame_release(Arena *arena, uint32_t frame);

/* Maps part of a file over `window`, or over a new window if that is 0. Returns it, or 0. */
uint32_t window_map(Arena *arena, uint32_t window, int fd, uint64_t offset, bool writable);
void window_forget_code(Arena *arena, uint32_t window);
void window_free(Arena *arena, uint32_t window);
