/* What one core's prefetchers and store buffer can make out in its accesses. */
#pragma once
#include "block.h"
#include "events.h"

/* Patterns are in lines of this size on every device. */
#define PATTERN_LINE_BITS 6
#define STREAMS 64
#define STRIDES 512
#define LONGEST_STRIDE 2048

/* By page: the line that was last new there, and whether it continued a stream. */
typedef struct {
    uint64_t line;
    bool streamed;
} Stream;

/* By load: its last address, and the step to that. */
typedef struct {
    uint32_t address;
    int32_t step;
} Stride;

/* Stores to one new line after another. Most stores are filtered out before they get here, so the
 * run watches one line now and then to see whether they cover it.
 */
typedef struct {
    uint64_t line, watched_line, covered_bytes, last_use;
    /* The lines before this one, and how many more stores the watched line may take. */
    uint32_t length, patience;
    int step;
} Run;

typedef struct {
    Stream streams[STREAMS];
    Stride strides[STRIDES];
    Run runs[RUNS];
    uint64_t stores;
} Patterns;

/* `index` is the access's among the block's stores, and `is_new` says that its line was not used of
 * late.
 */
Cause patterns_write(Patterns *patterns, const Block *block, unsigned index, uint64_t address,
                     bool is_new);

static inline bool continues_stream(Patterns *patterns, uint64_t address)
{
    uint64_t line = address >> PATTERN_LINE_BITS, page = address >> PAGE_BITS;
    Stream *stream = &patterns->streams[(page ^ page >> 6 ^ page >> 12) % STREAMS];
    if (line != stream->line)
        stream->streamed = line - stream->line + 2 <= 4;
    stream->line = line;
    return stream->streamed;
}

static inline Cause patterns_read(Patterns *patterns, const Block *block, unsigned index,
                                  uint64_t address, bool is_new)
{
    Stride *stride = &patterns->strides[(block->id * 37 + index) % STRIDES];
    int32_t step = address - stride->address;
    bool strided = (step == stride->step) & (step != 0) &
                   ((uint32_t)step + LONGEST_STRIDE <= 2 * LONGEST_STRIDE);
    *stride = (Stride){address, step};
    bool streamed = is_new && continues_stream(patterns, address);
    unsigned kind = streamed ? STREAMED_READ : strided ? STRIDED_READ : SCATTERED_READ;
    return (Cause){block->id, .kind = kind};
}
