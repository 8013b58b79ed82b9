/* What lies at an address when it is missed: a block of the heap, or whatever Python says.
 *
 * An id of data is a site of the heap, up to LAST_SITE, or else one of Python's.
 */
#pragma once
#include "../memory/table.h"
#include "shadow.h"

/* The first stands for all the sites that have no id of their own in the events. */
#define OTHER_SITES 1
#define LAST_SITE UINT16_MAX

typedef struct {
    uint64_t start, end;
    uint32_t id;
    /* Whether an allocator may have taken it for its blocks. */
    int may_be_heap;
} Range;

/* One address space's. */
typedef struct {
    /* The site that last allocated each address. */
    Shadow sites;
    /* Python's answers, in order. */
    Range *ranges;
    size_t length, capacity;
} DataMap;

/* A context does not say from which line of its caller a wrapper of the allocator was called. So a
 * site also has the blocks that made the latest calls, the allocator's first, and then NO_ID.
 */
#define SITE_CALLS 6
typedef struct {
    uint32_t context_id, block_ids[SITE_CALLS];
} Path;
typedef struct {
    uint32_t data_id;
    Path path;
} SiteRow;

typedef struct {
    DataMap *map;
    /* The site whose call of the allocator is running, or 0. */
    uint16_t allocating;
    /* Whether every site gets its own rows, however many there are. */
    bool keeps_all_sites;
    /* By their paths; and those that Python has yet to hear of. */
    Table sites, new_sites;
    /* The sites that have rows of their own, and the weight of all accesses to the heap. */
    uint32_t admitted;
    uint64_t met;
    /* Fills in the range around its `start`. */
    void (*name)(void *owner, Range *range);
    void *owner;
} Data;

void data_init(Data *data);
/* The id of a call of the allocator. */
uint16_t data_site(Data *data, const Path *path);
/* For an access that has met an event, and stands for `times` such. */
uint32_t data_at(Data *data, uint64_t address, bool writes, uint64_t times);

/* Python is asked again about all that overlaps the range. */
void data_rename(DataMap *map, uint64_t start, uint64_t end);
/* So it is here, and the heap's blocks are gone. */
void data_forget(DataMap *map, uint64_t start, uint64_t end);
void data_free(DataMap *map);
