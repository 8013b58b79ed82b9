/* Physical memory: one host mapping, in frames of a page.
 *
 * Anonymous frames are handed out from the bottom. Windows onto host files, of WINDOW_FRAMES
 * each, come from the top. Frame 0 stands for none.
 */
#pragma once
#include "library.h"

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

extern uint8_t *arena;
extern Frame *frames;

static inline uint8_t *frame_bytes(uint32_t frame)
{
    return arena + ((uint64_t)frame << PAGE_BITS);
}

bool frames_init(uint32_t count, uint32_t anonymous_limit);
uint32_t frames_in_use(void);

/* A frame with one reference, holding a copy of `source` or zeroes; 0 at the limit. */
uint32_t frame_new(uint32_t source);
void frame_release(uint32_t frame);
void frame_forget_code(uint32_t frame);
/* Returns freed frames to the host, once there are enough of them. */
void frames_trim(void);

/* Maps part of a file over `window`, or over a new window if that is 0. Returns it, or 0. */
uint32_t window_map(uint32_t window, int fd, uint64_t offset, bool writable);
void window_forget_code(uint32_t window);
void window_free(uint32_t window);
