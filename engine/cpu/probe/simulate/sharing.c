#include "sharing.h"

#define SHARED_LINE_BITS 6

/* The core's next write to the line must be seen, and with `reads` its next read too. */
static void forget(const Sharer *sharer, uint64_t line, bool reads)
{
    Filter *filter = sharer->filter;
    uint64_t first = line << SHARED_LINE_BITS, last = first + (1 << SHARED_LINE_BITS) - 1;
    for (uint64_t at = first; at < last; at += 1 << RECENT_BITS)
        if (!recent_lacks(sharer->recent, at, false))
            sharer->recent->data[recent_key(at) % RECENT_ENTRIES] &= reads ? 0 : ~1u;
    for (unsigned writes = !reads; writes < 2; writes++)
        for (uint64_t at = first >> filter->shift; at <= last >> filter->shift; at++)
            filter->latest[writes][at & filter->mask] = 0;
}

void sharing_see(Sharing *sharing, unsigned core, uint64_t address, Cause cause)
{
    uint64_t line = address >> SHARED_LINE_BITS, me = 1ull << core % SHARERS;
    /* Arrays that lie a power of two apart must not take each other's places. */
    uint64_t offset = line / SHARED_LINES * 0x9e3779b97f4a7c15 >> 40;
    SharedLine *shared = &sharing->lines[(line + offset) % SHARED_LINES];
    if (shared->line != line)
        *shared = (SharedLine){line, me};
    uint64_t others = shared->holders & ~me;
    bool writes = cause.kind == WRITE;
    if (!others || (!writes && shared->holders & me))
        return;
    if (shared->losers & me && !sharing->events->is_muted)
        events_count(sharing->events, sharing->unit_id, cause, 1, 0);
    shared->losers = (shared->losers & ~me) | (writes ? others : 0);
    shared->holders = me | (writes ? 0 : others);
    for (; others; others &= others - 1)
        forget(&sharing->sharers[__builtin_ctzll(others)], line, writes);
}
