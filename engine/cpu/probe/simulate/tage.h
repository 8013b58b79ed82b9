/* A predictor after TAGE and ITTAGE (Seznec and Michaud, 2006).
 *
 * Tagged tables are looked up with ever longer histories, and the longest that knows the branch
 * decides. As in Arm's and Intel's cores, the history is the path of the taken branches.
 */
#pragma once
#include "../unicorn/common.h"

#define TAGE_TABLES 4
/* Indirect branches use the shorter histories only. */
#define TARGET_TABLES 3
#define LONGEST_PATH 64
#define PATH_RING (2 * LONGEST_PATH)

typedef struct {
    uint16_t tag;
    /* Taken from 0 to 3, not taken from -1 to -4. */
    int8_t counter;
    uint8_t useful;
} Direction;

typedef struct {
    uint32_t target;
    uint16_t tag;
    uint8_t confidence;
} Target;

typedef struct {
    /* Taken from 1 to 2, not taken from 0 to -1. */
    int8_t counter;
    /* A bit for each way that it has gone. */
    uint8_t seen;
} Bias;

typedef struct {
    /* Of each table. */
    unsigned entries, target_entries;
    unsigned lengths[TAGE_TABLES], now;
    /* Above 0 while new entries do worse than the shorter histories that they override. */
    int distrust;
    /* A polynomial hash of the whole path at each of the latest taken branches, and by table the
     * power that takes the older part out of it.
     */
    uint64_t paths[PATH_RING], powers[TAGE_TABLES];
    Bias *biases;
    Direction *directions;
    Target *targets;
} Tage;

/* Copies some bytes to as many that follow them, or `back` from there. */
static inline void mirror(void *first, size_t bytes, bool back)
{
    memcpy((char *)first + !back * bytes, (char *)first + back * bytes, bytes);
}

/* Both counts are powers of two; that of targets may be 0. */
Tage *tage_new(unsigned entries, unsigned longest_path, unsigned target_entries);
/* As `mirror`, for all that it has learned. */
void tage_mirror(Tage *tage, bool back);
/* Each predicts, and then learns. `branch` is a hash of its address. */
bool tage_misses_condition(Tage *tage, uint32_t branch, bool taken);
bool tage_misses_target(Tage *tage, uint32_t branch, uint64_t pc);

#define PATH_FACTOR 0xd6e8feb86659fd93

static inline void tage_follow(Tage *tage, uint32_t branch, uint64_t pc)
{
    uint64_t path = tage->paths[tage->now++ % PATH_RING];
    tage->paths[tage->now % PATH_RING] = (path + (branch ^ pc)) * PATH_FACTOR;
}
