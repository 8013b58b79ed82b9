#include "data.h"

/* From here on, new sites are told apart by the allocator's caller alone. */
#define SITES_WITH_PATHS 50000
/* Each site multiplies the rows of the code that uses its blocks. So after the first few, a site
 * gets rows of its own only once it has had one part in LEAST_SHARE of the heap's events.
 */
#define FIRST_SITES 256
#define LEAST_SHARE 2000

/* Its id follows from its place in the table. */
typedef struct {
    /* The key, with a hash of the outer calls. */
    uint32_t context_id, call_block_id, outer;
    Path path;
    uint64_t met;
    bool is_admitted;
} Site;

void data_init(Data *data)
{
    data->sites = TABLE(Site, 3);
    data->new_sites = TABLE(SiteRow, 1);
}

static uint16_t id_of(const Data *data, const Site *site)
{
    return OTHER_SITES + 1 + (site - (Site *)data->sites.rows);
}

static __attribute__((noinline)) uint16_t new_site(Data *data, Path path, uint32_t outer)
{
    if (data->sites.length >= SITES_WITH_PATHS) {
        path.context_id = outer = NO_ID;
        memset(path.block_ids + 1, 0xff, (SITE_CALLS - 1) * sizeof *path.block_ids);
    }
    Site *site = FIND(data->sites, Site, path.context_id, path.block_ids[0], outer);
    if (!site && data->sites.length == LAST_SITE - OTHER_SITES)
        return OTHER_SITES;
    site = site ?: ADD(data->sites, Site, path.context_id, path.block_ids[0], outer);
    site->path = path;
    return id_of(data, site);
}

uint16_t data_site(Data *data, const Path *path)
{
    uint64_t outer = 0;
    for (unsigned i = 1; i < SITE_CALLS; i++)
        outer = (outer + path->block_ids[i]) * 0x9e3779b97f4a7c15;
    Site *site = FIND(data->sites, Site, path->context_id, path->block_ids[0], outer >> 32);
    return likely(site) ? id_of(data, site) : new_site(data, *path, outer >> 32);
}

static uint32_t admitted(Data *data, uint16_t id, uint64_t times)
{
    data->met += times;
    if (id == OTHER_SITES)
        return id;
    Site *site = (Site *)data->sites.rows + (id - OTHER_SITES - 1);
    if (likely(site->is_admitted))
        return id;
    site->met += times;
    if (!data->keeps_all_sites && data->admitted >= FIRST_SITES &&
        site->met * LEAST_SHARE < data->met)
        return OTHER_SITES;
    site->is_admitted = true;
    data->admitted++;
    ADD(data->new_sites, SiteRow, id)->path = site->path;
    return id;
}

/* The place of the first range that ends after the address. */
static size_t place_of(const DataMap *map, uint64_t address)
{
    size_t low = 0;
    for (size_t high = map->length; low < high;) {
        size_t middle = (low + high) / 2;
        if (map->ranges[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void data_rename(DataMap *map, uint64_t start, uint64_t end)
{
    size_t first = place_of(map, start), after = first;
    while (after < map->length && map->ranges[after].start < end)
        after++;
    if (after > first)
        memmove(map->ranges + first, map->ranges + after, (map->length - after) * sizeof(Range));
    map->length -= after - first;
}

void data_forget(DataMap *map, uint64_t start, uint64_t end)
{
    data_rename(map, start, end);
    shadow_set(&map->sites, start, end, 0);
}

void data_free(DataMap *map)
{
    shadow_set(&map->sites, 0, ADDRESS_LIMIT, 0);
    free(map->ranges);
    *map = (DataMap){0};
}

static const Range *range_at(Data *data, uint64_t address)
{
    DataMap *map = data->map;
    size_t at = place_of(map, address);
    if (likely(at < map->length && map->ranges[at].start <= address))
        return &map->ranges[at];
    Range range = {address, address + 1};
    data->name(data->owner, &range);
    data_rename(map, range.start, range.end);
    if (map->length == map->capacity)
        map->ranges = reallocate(map->ranges, (map->capacity = 2 * map->length + 16) * sizeof range);
    at = place_of(map, address);
    memmove(map->ranges + at + 1, map->ranges + at, (map->length++ - at) * sizeof range);
    map->ranges[at] = range;
    return &map->ranges[at];
}

uint32_t data_at(Data *data, uint64_t address, bool writes, uint64_t times)
{
    uint16_t site = shadow_at(data->map->sites, address);
    /* Where a new block lies is known only once the allocator has marked, cleared or filled it. */
    uint16_t coming = writes ? data->allocating : 0;
    if (site)
        return admitted(data, coming ?: site, times);
    const Range *range = range_at(data, address);
    return coming && range->may_be_heap ? admitted(data, coming, times) : range->id;
}
