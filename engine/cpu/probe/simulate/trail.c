#include "trail.h"

/* With lines of 64 bytes they span 128M, and half of that holds the largest cache. */
#define MOST_REGIONS (1 << 15)
/* Where no window is expected, visits that say little new are dropped. One in so many is looked at,
 * and so many of those may be to lines that the latest folds have not marked.
 */
enum { PROBE_STEP = 127, MOST_OTHERS = 3, OF_LATE = TRAIL_VISITS };
/* A mark is a time, above a bit for a write and 1 to 3 for how far past caches that went. */
enum { MARK_PAST = 3, MARK_WRITTEN = 4, MARK_FLAGS = 7 };

static const uint8_t WHOLE_LINES[] = {[2] = PAST_FIRST_LEVEL, [3] = PAST_ALL_LEVELS};

Trail *trail_new(void)
{
    Trail *trail = allocate(sizeof *trail);
    trail->regions = TABLE(Region, 3);
    return trail;
}

/* One step for each 16 visits, so that it seldom wraps round. */
static uint32_t mark_time(uint64_t folded)
{
    return folded / 2 & ~MARK_FLAGS;
}

/* Keeps those that are no older than the mean. */
static void drop_old_regions(Trail *trail)
{
    Table old = trail->regions;
    const Region *regions = (const Region *)old.rows;
    uint32_t now = mark_time(trail->folded);
    uint64_t ages = 0;
    for (size_t i = 0; i < old.length; i++)
        ages += now - regions[i].latest;
    trail->regions = TABLE(Region, 3);
    for (const Region *one = regions; one < regions + old.length; one++)
        if (now - one->latest <= ages / old.length)
            *ADD(trail->regions, Region, one->low, one->high, one->core) = *one;
    free(old.rows);
    free(old.cells);
}

static void fold(Trail *trail, const Visit *half)
{
    for (const Visit *visit = half; visit < half + TRAIL_HALF; visit++) {
        if (unlikely(trail->regions.length == MOST_REGIONS))
            drop_old_regions(trail);
        uint64_t line = visit->address >> trail->line_bits, number = line / REGION_LINES;
        Region *region = FIND_OR_ADD(trail->regions, Region, number, number >> 32, visit->core);
        uint32_t *mark = &region->marks[line % REGION_LINES];
        unsigned past = 1 + (visit->whole_lines >= PAST_FIRST_LEVEL) +
                        (visit->whole_lines >= PAST_ALL_LEVELS);
        region->latest = mark_time(trail->folded++);
        *mark = region->latest | (*mark & MARK_WRITTEN) | visit->writes * MARK_WRITTEN | past;
    }
}

/* Whether nearly all of a sample of the visits are to lines that were marked of late. */
static bool is_more_of_the_same(Trail *trail, const Visit *half)
{
    uint32_t now = mark_time(trail->folded);
    unsigned others = 0;
    for (unsigned i = 0; i < TRAIL_HALF && others <= MOST_OTHERS; i += PROBE_STEP) {
        const Visit *visit = &half[i];
        uint64_t line = visit->address >> trail->line_bits, number = line / REGION_LINES;
        const Region *region = FIND(trail->regions, Region, number, number >> 32, visit->core);
        uint32_t mark = region ? region->marks[line % REGION_LINES] : 0;
        others += !mark || now - (mark & ~MARK_FLAGS) > mark_time(OF_LATE);
    }
    return others <= MOST_OTHERS;
}

void trail_fold(Trail *trail)
{
    trail->next %= TRAIL_VISITS;
    const Visit *older = trail->visits + trail->next;
    if (trail->has_both && (trail->has_tracks || !is_more_of_the_same(trail, older)))
        fold(trail, older);
    trail->has_both = true;
}

size_t trail_latest(Trail *trail)
{
    if (trail->has_both && trail->next < TRAIL_HALF) {
        for (Visit *newer = trail->visits; newer < trail->visits + TRAIL_HALF; newer++) {
            Visit older = newer[TRAIL_HALF];
            newer[TRAIL_HALF] = *newer;
            *newer = older;
        }
        trail->next += TRAIL_HALF;
    }
    return trail->next;
}

Visit *trail_folded(const Trail *trail, size_t *count)
{
    const Region *regions = (const Region *)trail->regions.rows;
    Visit *visits = allocate((trail->regions.length * REGION_LINES + 1) * sizeof *visits);
    uint32_t now = mark_time(trail->folded);
    *count = 0;
    for (const Region *one = regions; one < regions + trail->regions.length; one++) {
        uint64_t first = ((uint64_t)one->high << 32 | one->low) * REGION_LINES;
        for (unsigned i = 0; i < REGION_LINES; i++)
            if (one->marks[i])
                visits[(*count)++] = (Visit){
                    .address = (first + i) << trail->line_bits,
                    .time = (one->marks[i] & ~MARK_FLAGS) - now,
                    .core = one->core,
                    .whole_lines = WHOLE_LINES[one->marks[i] & MARK_PAST],
                    .writes = one->marks[i] & MARK_WRITTEN,
                };
    }
    visits_sort(visits, *count);
    return visits;
}

void trail_empty(Trail *trail)
{
    trail->next = trail->has_both = 0;
    table_empty(&trail->regions);
}

/* By the bytes of their times, lowest first, which keeps equal ones in order. */
void visits_sort(Visit *visits, size_t count)
{
    Visit *spare = allocate((count + 1) * sizeof *spare), *from = visits, *to = spare;
    for (unsigned shift = 0; shift < 32; shift += 8) {
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[((from[i].time - 1) >> shift & 255) + 1]++;
        for (unsigned digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[(from[i].time - 1) >> shift & 255]++] = from[i];
        Visit *sorted = to;
        to = from;
        from = sorted;
    }
    free(spare);
}
