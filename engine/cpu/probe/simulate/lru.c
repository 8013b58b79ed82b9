#include "lru.h"

/* An entry is a line's number, above the count of sizes in which it is not dirty. */
#define CLEAN_BITS 6
#define CLEAN_MASK ((1u << CLEAN_BITS) - 1)

bool lru_init(LruStack *stack, const Unit *unit, uint32_t line_bytes)
{
    if (__builtin_popcount(line_bytes) != 1 || line_bytes < 16 || !unit->rungs[0])
        return false;
    *stack = (LruStack){unit->id, __builtin_ctz(line_bytes), unit->size_count,
                        .streams = unit->shape[SHAPE_WRITE] == WRITE_STREAMING};
    uint64_t depth = 0;
    unsigned missed = 0;
    for (unsigned i = 0; i < MAX_RUNGS && unit->rungs[2 * i]; i++) {
        uint32_t sets = unit->rungs[2 * i], ways = unit->rungs[2 * i + 1];
        if (__builtin_popcount(sets) != 1 || sets > 1 << 24 || ways - 1 >= MAX_RUNG_WAYS)
            return false;
        Rung *rung = &stack->rungs[stack->rung_count++];
        *rung = (Rung){sets - 1, __builtin_ctz(sets), ways,
                       i ? NULL : allocate(sizeof(uint64_t) * sets * ways)};
        for (unsigned way = 0; way < ways; way++) {
            depth += sets;
            while (missed < unit->size_count && unit->sizes[missed] < depth)
                missed++;
            rung->missed[way] = missed;
        }
    }
    return true;
}

static inline uint64_t *top_set_of(const LruStack *stack, uint64_t entry)
{
    const Rung *top = stack->rungs;
    return top->entries + (entry >> CLEAN_BITS & top->set_mask) * top->ways;
}

/* A depth is right only if what falls from one set of the top spreads evenly over those below it,
 * in whatever order lines are used. So higher bits choose among them too.
 */
static inline uint64_t *set_of(const LruStack *stack, const Rung *rung, uint64_t entry)
{
    uint64_t line = entry >> CLEAN_BITS;
    uint64_t spread = (line >> rung->set_bits) * 0x9e3779b97f4a7c15 >> 40;
    size_t set = (line ^ spread << stack->rungs->set_bits) & rung->set_mask;
    return rung->entries + set * rung->ways;
}

static inline bool is_same_line(uint64_t one, uint64_t other)
{
    return (one ^ other) <= CLEAN_MASK;
}

typedef struct {
    /* Null if the stack does not hold the line. */
    uint64_t *entry, *set_end;
    unsigned missed;
} Place;

static Place find(const LruStack *stack, unsigned from_rung, uint64_t wanted)
{
    const Rung *end = stack->rungs + stack->rung_count;
    for (const Rung *rung = stack->rungs + from_rung; rung < end && rung->entries; rung++) {
        uint64_t *set = set_of(stack, rung, wanted);
        for (unsigned way = 0; way < rung->ways && set[way]; way++)
            if (is_same_line(set[way], wanted))
                return (Place){set + way, set + rung->ways, rung->missed[way]};
    }
    return (Place){.missed = stack->size_count};
}

static void let_fall(LruStack *stack, uint64_t entry)
{
    for (Rung *rung = stack->rungs + 1; entry && rung < stack->rungs + stack->rung_count; rung++) {
        if (unlikely(!rung->entries))
            rung->entries = allocate(sizeof entry * (rung->set_mask + 1) * rung->ways);
        uint64_t *set = set_of(stack, rung, entry), last = set[rung->ways - 1];
        memmove(set + 1, set, (rung->ways - 1) * sizeof *set);
        set[0] = entry;
        entry = last;
    }
}

/* How many sizes lacked the line, and in how many it was not dirty. */
typedef struct {
    unsigned missed, clean;
} Found;

static inline Found found(unsigned missed, uint64_t entry)
{
    unsigned clean = entry & CLEAN_MASK;
    return (Found){missed, clean > missed ? clean : missed};
}

static Found take_from_below(LruStack *stack, uint64_t wanted, uint64_t fallen)
{
    Place place = find(stack, 1, wanted);
    Found result = found(place.missed, place.entry ? *place.entry : 0);
    if (place.entry) {
        memmove(place.entry, place.entry + 1, (place.set_end - place.entry - 1) * sizeof wanted);
        place.set_end[-1] = 0;
    }
    let_fall(stack, fallen);
    return result;
}

static inline Found exchange(LruStack *stack, uint64_t *set, uint64_t wanted, uint64_t incoming)
{
    const Rung *top = stack->rungs;
    for (size_t way = 0, ways = top->ways; way < ways && incoming; way++) {
        uint64_t entry = set[way];
        set[way] = incoming;
        if (is_same_line(entry, wanted))
            return found(top->missed[way], entry);
        incoming = entry;
    }
    if (stack->rung_count == 1)
        return found(stack->size_count, 0);
    return take_from_below(stack, wanted, incoming);
}

unsigned lru_exchange(LruStack *stack, uint64_t wanted, uint64_t incoming)
{
    wanted <<= CLEAN_BITS;
    return exchange(stack, top_set_of(stack, wanted), wanted, incoming << CLEAN_BITS).missed;
}

static void count(const LruStack *stack, Events *events, Cause cause, unsigned missed,
                  unsigned dirtied, Weight weight)
{
    uint32_t before_first = stack->first_unit_id - 1;
    if (missed)
        events_count_access(events, before_first + missed, cause, true, dirtied == missed, weight);
    if (dirtied > missed)
        events_count_access(events, before_first + dirtied, cause, false, true, weight);
}

/* The sizes that lack the line do not take it in, so it stays where it is. False if none does. */
static __attribute__((noinline)) bool goes_past(LruStack *stack, Events *events, uint64_t line,
                                                Cause cause, Weight weight)
{
    Place place = find(stack, 0, line);
    if (place.missed && stack->passing[cause.run] != line) {
        stack->passing[cause.run] = line;
        Found was = found(place.missed, place.entry ? *place.entry : 0);
        if (place.entry)
            *place.entry = line | was.missed;
        count(stack, events, cause, was.missed, was.clean, weight);
    }
    return place.missed;
}

void lru_see(LruStack *stack, Events *events, uint64_t address, Cause cause, unsigned past,
             Weight weight)
{
    uint64_t line = address >> stack->line_bits << CLEAN_BITS, *set = top_set_of(stack, line);
    if (unlikely(cause.whole_lines >= past) && stack->streams &&
        goes_past(stack, events, line, cause, weight))
        return;
    Found was = exchange(stack, set, line, line);
    bool writes = cause.kind == WRITE;
    set[0] = line | (writes ? 0 : was.clean);
    unsigned dirtied = writes ? was.clean : 0;
    if (weight.times && was.missed | dirtied)
        count(stack, events, cause, was.missed, dirtied, weight);
}
