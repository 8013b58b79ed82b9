#include "parked.h"

/* Of one process. A goroutine's stack takes about 800 bytes. */
#define MAX_PARKED_BYTES (256 << 20)
/* Those that a stack is compared with, of the latest in its page. */
#define MOST_COMPARED 32

LIST_HEAD(Bucket, ParkedKey);

struct Parking {
    /* The oldest first. */
    TAILQ_HEAD(, Parked) all;
    struct Bucket *buckets;
    size_t mask, keys, bytes;
};

static struct Bucket *bucket_of(const Parking *parking, uint64_t value)
{
    return &parking->buckets[value * 0x9e3779b97f4a7c15 >> 32 & parking->mask];
}

const ParkedKey *parking_next(const Parking *parking, uint64_t value, const ParkedKey *after)
{
    if (!parking)
        return NULL;
    const ParkedKey *key = after ? LIST_NEXT(after, link) : LIST_FIRST(bucket_of(parking, value));
    while (key && key->value != value)
        key = LIST_NEXT(key, link);
    return key;
}

static void link_keys(Parking *parking, Parked *parked)
{
    for (ParkedKey *key = parked->keys; key < parked->keys + parked->key_count; key++)
        LIST_INSERT_HEAD(bucket_of(parking, key->value), key, link);
}

static void resize(Parking *parking, size_t buckets)
{
    free(parking->buckets);
    parking->buckets = allocate(buckets * sizeof *parking->buckets);
    parking->mask = buckets - 1;
    Parked *parked;
    TAILQ_FOREACH(parked, &parking->all, link)
        link_keys(parking, parked);
}

/* Gives their number. With no `parked`, it only counts them. */
static size_t fill_keys(const Stack *stack, Parked *parked)
{
    size_t count = 0;
    uint64_t latest = 0;
    for (size_t i = 0; i < stack->depth + 2; i++) {
        uint64_t value = i < stack->depth    ? key_of_page(stack->frames[i].sp)
                         : i == stack->depth ? key_of_page(stack->sp)
                                             : key_of_return(stack_top(stack)->return_pc);
        if (value == latest)
            continue;
        if (parked)
            parked->keys[count] = (ParkedKey){.value = value, .parked = parked};
        latest = value;
        count++;
    }
    return count;
}

static Stack *release(Parking *parking, Parked *parked)
{
    Stack *stack = parked->stack;
    for (size_t i = 0; i < parked->key_count; i++)
        LIST_REMOVE(&parked->keys[i], link);
    TAILQ_REMOVE(&parking->all, parked, link);
    parking->keys -= parked->key_count;
    parking->bytes -= parked->bytes;
    free(parked);
    return stack;
}

/* Frees a stack that is equal to this one, and gives the copies that it stood for. */
static size_t absorb_equal(Parking *parking, const Stack *stack)
{
    unsigned compared = 0;
    EACH_PARKED(key, parking, key_of_page(stack->sp)) {
        if (stack_equals(key->parked->stack, stack)) {
            size_t copies = key->parked->copies;
            stack_free(release(parking, key->parked));
            return copies;
        }
        if (++compared == MOST_COMPARED)
            break;
    }
    return 0;
}

static void add(Parking **home, Stack *stack, size_t copies)
{
    Parking *parking = *home;
    if (!parking) {
        parking = *home = allocate(sizeof *parking);
        TAILQ_INIT(&parking->all);
        resize(parking, 64);
    }
    size_t keys = fill_keys(stack, NULL), bytes = sizeof(Parked) + keys * sizeof(ParkedKey);
    Parked *parked = allocate(bytes);
    *parked = (Parked){stack, copies, bytes + stack_bytes(stack), keys};
    fill_keys(stack, parked);
    while (parking->bytes + parked->bytes > MAX_PARKED_BYTES && !TAILQ_EMPTY(&parking->all))
        stack_free(release(parking, TAILQ_FIRST(&parking->all)));
    if ((parking->keys += keys) > parking->mask)
        resize(parking, 2 * (parking->mask + 1));
    parking->bytes += parked->bytes;
    TAILQ_INSERT_TAIL(&parking->all, parked, link);
    link_keys(parking, parked);
}

void parking_add(Parking **parking, Stack *stack)
{
    add(parking, stack, 1 + absorb_equal(*parking, stack));
}

Stack *parking_take(Parking *parking, Parked *parked)
{
    return --parked->copies ? stack_new(parked->stack) : release(parking, parked);
}

Parking *parking_copy(const Parking *parking)
{
    Parking *copy = NULL;
    const Parked *parked;
    if (parking)
        TAILQ_FOREACH(parked, &parking->all, link)
            add(&copy, stack_new(parked->stack), parked->copies);
    return copy;
}

void parking_free(Parking *parking)
{
    if (!parking)
        return;
    while (!TAILQ_EMPTY(&parking->all))
        stack_free(release(parking, TAILQ_FIRST(&parking->all)));
    free(parking->buckets);
    free(parking);
}
