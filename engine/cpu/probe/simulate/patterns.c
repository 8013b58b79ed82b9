#include "patterns.h"

#define LINE_BYTES (1 << PATTERN_LINE_BITS)
/* A run watches its third line and every 16th after it, and judges each two lines later. */
enum { WATCH_PERIOD = 16, WATCH_AT = PAST_FIRST_LEVEL - 2, JUDGE_AT = PAST_FIRST_LEVEL };

/* A store that begins in the line before may go unseen, with up to seven bytes of this one. */
static bool is_covered(const Run *run)
{
    return (run->covered_bytes | 0x7f) == UINT64_MAX;
}

static void advance(Run *run, uint64_t line)
{
    run->step = line - run->line;
    run->line = line;
    if (++run->length % WATCH_PERIOD == WATCH_AT) {
        run->watched_line = line;
        run->covered_bytes = 0;
        run->patience = 2 * LINE_BYTES;
    } else if (run->length % WATCH_PERIOD == JUDGE_AT && !is_covered(run)) {
        run->length = run->patience = 0;
    }
}

/* Null if the store is part of none, and does not begin one. */
static Run *run_of(Patterns *patterns, uint64_t line, bool is_new)
{
    Run *oldest = patterns->runs;
    for (Run *run = patterns->runs; run < patterns->runs + RUNS; run++) {
        int64_t step = line - run->line;
        if (unlikely((uint64_t)step + 1 <= 2)) {
            /* The stores of an unrolled loop may come in any order. */
            if (!step || step == -run->step)
                return run;
            if (is_new) {
                advance(run, line);
                return run;
            }
        }
        oldest = run->last_use < oldest->last_use ? run : oldest;
    }
    if (!is_new)
        return NULL;
    *oldest = (Run){line};
    return oldest;
}

/* A bit for each byte of the line. */
static uint64_t bytes_stored(const Block *block, unsigned index, uint64_t address)
{
    const uint8_t *kind = block_accesses(block);
    while (!(*kind & ACCESS_WRITES) || index--)
        kind++;
    unsigned offset = access_start(*kind, address) % LINE_BYTES;
    return UINT64_MAX >> (LINE_BYTES - access_size(*kind)) << offset;
}

Cause patterns_write(Patterns *patterns, const Block *block, unsigned index, uint64_t address,
                     bool is_new)
{
    uint64_t line = address >> PATTERN_LINE_BITS;
    Run *run = run_of(patterns, line, is_new);
    if (!run)
        return (Cause){block->id, .kind = WRITE};
    run->last_use = ++patterns->stores;
    bool is_watched = run->patience && line == run->watched_line;
    if (is_watched) {
        run->covered_bytes |= bytes_stored(block, index, address);
        run->patience = is_covered(run) ? 0 : run->patience - 1;
    }
    uint8_t whole_lines = run->length < PAST_ALL_LEVELS ? run->length : PAST_ALL_LEVELS;
    is_watched = is_watched && run->patience;
    return (Cause){block->id, 0, whole_lines, WRITE, run - patterns->runs, is_watched};
}
