/* A getter that the compiler cannot inline, and one that it can. */
#include "sample.h"

enum { ITEMS = 1000, PASSES = 300 };

typedef struct { unsigned weight, price; } Item;

static Item items[ITEMS];

APART static unsigned get_weight(const Item *item) { return item->weight; } /* fault */
static inline unsigned weight_of(const Item *item) { return item->weight; }

#define TOTAL(name, getter)                                                                        \
    APART static unsigned name(void)                                                               \
    {                                                                                              \
        unsigned sum = 0;                                                                          \
        for (int pass = 0; pass < PASSES; pass++) {                                                \
            items[pass].weight = pass;                                                             \
            for (int i = 0; i < ITEMS; i++)                                                        \
                sum += getter(&items[i]);                                                          \
        }                                                                                          \
        return sum;                                                                                \
    }

TOTAL(total_by_calls, get_weight)
TOTAL(total_inlined, weight_of)
MAIN(total_by_calls, total_inlined)
