/* The call stacks that a process has left, and may come back to.
 *
 * Nothing says that a stack is dead. So equal ones are kept once, and the oldest go when they
 * take up too much memory.
 */
#pragma once
#include "stack.h"

#include <sys/queue.h>

/* One of the ways to find a stack. */
typedef struct ParkedKey {
    LIST_ENTRY(ParkedKey) link;
    uint64_t value;
    struct Parked *parked;
} ParkedKey;

typedef struct Parked {
    Stack *stack;
    size_t copies, bytes, key_count;
    TAILQ_ENTRY(Parked) link;
    ParkedKey keys[];
} Parked;

/* Null is an empty one. */
typedef struct Parking Parking;

/* It takes over the stack, which must have a frame. */
void parking_add(Parking **parking, Stack *stack);
/* The stack is the caller's to free. */
Stack *parking_take(Parking *parking, Parked *parked);
Parking *parking_copy(const Parking *parking);
void parking_free(Parking *parking);

/* A stack is found by each page in which it has a frame, and by where its last call returns. */
static inline uint64_t key_of_page(uint64_t sp)
{
    return sp >> PAGE_BITS;
}

static inline uint64_t key_of_return(uint64_t pc)
{
    return ~pc;
}

/* The next key with this value, or the first after null. The latest come first. */
const ParkedKey *parking_next(const Parking *parking, uint64_t value, const ParkedKey *after);
#define EACH_PARKED(key, parking, value)                                                           \
    for (const ParkedKey *key = NULL; (key = parking_next(parking, value, key));)
