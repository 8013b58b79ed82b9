#include "shadow.h"

#define GRAIN_BITS 3
#define FAN_BITS 9
#define FAN (1 << FAN_BITS)
#define LEAF_BITS (GRAIN_BITS + FAN_BITS)
_Static_assert((ADDRESS_BITS - LEAF_BITS) % FAN_BITS == 0, "the root stands for all addresses");

/* A leaf has `numbers` in place of its parts. */
typedef struct {
    size_t users;
    Shadow parts[];
} Node;

static inline uint16_t *numbers(Node *node)
{
    return (uint16_t *)node->parts;
}

static inline Node *node_of(Shadow shadow)
{
    return shadow > UINT16_MAX ? (Node *)shadow : NULL;
}

uint16_t shadow_at(Shadow shadow, uint64_t address)
{
    for (unsigned bits = ADDRESS_BITS; bits > LEAF_BITS && node_of(shadow); bits -= FAN_BITS)
        shadow = node_of(shadow)->parts[(address >> (bits - FAN_BITS)) % FAN];
    return node_of(shadow) ? numbers(node_of(shadow))[(address >> GRAIN_BITS) % FAN] : shadow;
}

Shadow shadow_copy(Shadow shadow)
{
    if (node_of(shadow))
        node_of(shadow)->users++;
    return shadow;
}

/* Here and below, a shadow stands for 2^bits bytes. */
static void release(Shadow shadow, unsigned bits)
{
    Node *node = node_of(shadow);
    if (!node || --node->users)
        return;
    for (unsigned i = 0; bits > LEAF_BITS && i < FAN; i++)
        release(node->parts[i], bits - FAN_BITS);
    free(node);
}

static __attribute__((noinline)) Node *new_node(Shadow old, unsigned bits)
{
    Node *from = node_of(old), *node;
    if (bits > LEAF_BITS) {
        node = reallocate(NULL, sizeof *node + FAN * sizeof(Shadow));
        for (unsigned i = 0; i < FAN; i++)
            node->parts[i] = from ? shadow_copy(from->parts[i]) : old;
    } else {
        node = reallocate(NULL, sizeof *node + FAN * sizeof(uint16_t));
        for (unsigned i = 0; i < FAN; i++)
            numbers(node)[i] = from ? numbers(from)[i] : old;
    }
    release(old, bits);
    node->users = 1;
    return node;
}

/* A node that may be changed. */
static inline Node *own_node(Shadow *shadow, unsigned bits)
{
    if (unlikely(!node_of(*shadow) || node_of(*shadow)->users > 1))
        *shadow = (Shadow)new_node(*shadow, bits);
    return (Node *)*shadow;
}

/* `first` and `last` lie in the shadow's stretch. */
static void set(Shadow *shadow, unsigned bits, uint64_t first, uint64_t last, uint16_t number)
{
    for (; *shadow != number; bits -= FAN_BITS) {
        if (unlikely((last - first + 1) >> bits)) {
            release(*shadow, bits);
            *shadow = number;
            return;
        }
        Node *node = own_node(shadow, bits);
        unsigned shift = bits - FAN_BITS;
        if (bits == LEAF_BITS) {
            for (unsigned i = (first >> shift) % FAN; i <= (last >> shift) % FAN; i++)
                numbers(node)[i] = number;
            return;
        }
        for (uint64_t end; unlikely((end = first | ((1ull << shift) - 1)) < last); first = end + 1)
            set(&node->parts[(first >> shift) % FAN], shift, first, end, number);
        shadow = &node->parts[(first >> shift) % FAN];
    }
}

void shadow_set(Shadow *shadow, uint64_t start, uint64_t end, uint16_t number)
{
    if (start < end && end <= ADDRESS_LIMIT)
        set(shadow, ADDRESS_BITS, start, end - 1, number);
}
