#include "tage.h"

/* The untagged tables have this many times the entries of a tagged one. */
#define BIASES_PER_ENTRY 8

#define BIAS_BYTES(entries) (sizeof(Bias) * BIASES_PER_ENTRY * (entries))
#define DIRECTION_BYTES(entries) (sizeof(Direction) * TAGE_TABLES * (entries))
#define TARGET_BYTES(entries) (sizeof(Target) * ((TARGET_TABLES + 1) * (entries) + 1))

/* All has room for its mirror. */
Tage *tage_new(unsigned entries, unsigned longest_path, unsigned target_entries)
{
    static const unsigned shares[TAGE_TABLES] = {3, 8, 22, LONGEST_PATH};
    Tage *tage = allocate(2 * sizeof *tage);
    *tage = (Tage){entries, target_entries, .biases = allocate(2 * BIAS_BYTES(entries)),
                   .directions = allocate(2 * DIRECTION_BYTES(entries)),
                   .targets = allocate(2 * TARGET_BYTES(target_entries))};
    for (unsigned table = 0; table < TAGE_TABLES; table++) {
        tage->lengths[table] = (longest_path * shares[table] + LONGEST_PATH - 1) / LONGEST_PATH;
        tage->powers[table] = 1;
        for (unsigned i = 0; i < tage->lengths[table]; i++)
            tage->powers[table] *= PATH_FACTOR;
    }
    return tage;
}

void tage_mirror(Tage *tage, bool back)
{
    mirror(tage, sizeof *tage, back);
    mirror(tage->biases, BIAS_BYTES(tage->entries), back);
    mirror(tage->directions, DIRECTION_BYTES(tage->entries), back);
    mirror(tage->targets, TARGET_BYTES(tage->target_entries), back);
}

/* The index lies in bits 28 and up, and the tag at the top. */
static inline uint64_t key_of(const Tage *tage, unsigned table, uint32_t branch)
{
    uint64_t older = tage->paths[(tage->now - tage->lengths[table]) % PATH_RING];
    uint64_t path = tage->paths[tage->now % PATH_RING] - older * tage->powers[table];
    return (path ^ path >> 32 ^ branch) * 0x9e3779b97f4a7c15;
}

#define INDEX_OF(key, entries) ((key) >> 28 & ((entries) - 1))
/* Twelve bits, and never that of an empty entry. */
#define TAG_OF(key) ((key) >> 52 | 1 << 12)

static inline void nudge(int8_t *counter, bool up, int lowest, int highest)
{
    *counter += (up & (*counter < highest)) - (!up & (*counter > lowest));
}

static void allocate_direction(Direction **entries, const uint64_t *keys, unsigned from, bool taken)
{
    for (unsigned table = from; table < TAGE_TABLES; table++)
        if (!entries[table]->useful) {
            *entries[table] = (Direction){TAG_OF(keys[table]), taken ? 0 : -1};
            return;
        }
    for (unsigned table = from; table < TAGE_TABLES; table++)
        entries[table]->useful--;
}

static bool misses_with_history(Tage *tage, Bias *bias, uint32_t branch, bool taken)
{
    uint64_t keys[TAGE_TABLES];
    Direction *entries[TAGE_TABLES];
    /* Of the longest table that matches, plus one; and what the one before would have said. */
    unsigned longest = 0;
    bool guess = bias->counter > 0, second_guess = guess;
#pragma GCC unroll 4
    for (unsigned table = 0; table < TAGE_TABLES; table++) {
        uint64_t key = keys[table] = key_of(tage, table, branch);
        Direction *entry = &tage->directions[table * tage->entries + INDEX_OF(key, tage->entries)];
        bool matches = entry->tag == TAG_OF(key);
        entries[table] = entry;
        second_guess ^= matches & (second_guess ^ guess);
        guess ^= matches & (guess ^ (entry->counter >= 0));
        longest = matches ? table + 1 : longest;
    }
    bool wrong = guess != taken;
    if (wrong)
        allocate_direction(entries, keys, longest, taken);
    Direction *entry = longest ? entries[longest - 1] : NULL;
    bool is_new = entry && (entry->counter == 0 || entry->counter == -1);
    if (!entry || is_new)
        nudge(&bias->counter, taken, -1, 2);
    if (!entry)
        return wrong;
    nudge(&entry->counter, taken, -4, 3);
    if (guess == second_guess)
        return wrong;
    entry->useful += wrong ? -(entry->useful > 0) : entry->useful < 3;
    if (!is_new)
        return wrong;
    bool overruled = tage->distrust > 0;
    tage->distrust += wrong ? tage->distrust < 8 : -(tage->distrust > -7);
    return wrong != overruled;
}

bool tage_misses_condition(Tage *tage, uint32_t branch, bool taken)
{
    Bias *bias = &tage->biases[branch & (BIASES_PER_ENTRY * tage->entries - 1)];
    if (bias->seen == 1 << taken)
        return false;
    if (bias->seen == 3)
        return misses_with_history(tage, bias, branch, taken);
    /* A branch takes no room in the tables until it has gone both ways. */
    bool wrong = bias->seen || taken;
    *bias = (Bias){bias->seen ? bias->counter : 3 * taken - 1, bias->seen | 1 << taken};
    return wrong;
}

bool tage_misses_target(Tage *tage, uint32_t branch, uint64_t pc)
{
    unsigned size = tage->target_entries, longest = 0;
    if (!size)
        return true;
    /* The first table has no history and no tags. */
    Target *entries[TARGET_TABLES + 1] = {&tage->targets[branch & (size - 1)]};
    uint16_t tags[TARGET_TABLES + 1];
    for (unsigned table = 1; table <= TARGET_TABLES; table++) {
        uint64_t key = key_of(tage, table - 1, branch);
        entries[table] = &tage->targets[table * size + INDEX_OF(key, size)];
        tags[table] = TAG_OF(key);
        longest = entries[table]->tag == tags[table] ? table : longest;
    }
    Target *entry = entries[longest];
    if (entry->target == (uint32_t)pc) {
        entry->confidence += entry->confidence < 3;
        return false;
    }
    bool was_empty = !entry->target;
    if (entry->confidence)
        entry->confidence--;
    else
        entry->target = pc;
    for (unsigned table = longest + 1; table <= TARGET_TABLES && !was_empty; table++) {
        if (!entries[table]->confidence) {
            *entries[table] = (Target){pc, tags[table]};
            break;
        }
        entries[table]->confidence--;
    }
    return true;
}
