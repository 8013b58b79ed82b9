/* Shapes of four kinds are visited in a mixed order, and then kind by kind. */
#include "sample.h"

enum { SHAPES = 4000, PASSES = 40, KINDS = 4 };

typedef struct { unsigned (*area)(unsigned), size; } Shape;

APART static unsigned square(unsigned size) { return size * size; }
APART static unsigned triangle(unsigned size) { return size * size / 2; }
APART static unsigned disc(unsigned size) { return size * size * 201 / 256; }
APART static unsigned strip(unsigned size) { return size * 3; }

static unsigned (*const kinds[KINDS])(unsigned) = {square, triangle, disc, strip};
static Shape shapes[SHAPES];
static unsigned sizes[KINDS][SHAPES], counts[KINDS];

static void make_shapes(void)
{
    uint32_t state = 1;
    for (int i = 0; i < SHAPES; i++) {
        unsigned kind = next_random(&state) >> 22;
        shapes[i] = (Shape){kinds[kind], i};
        sizes[kind][counts[kind]++] = i;
    }
}

APART static unsigned visit_mixed(void)
{
    unsigned sum = 0;
    make_shapes();
    for (int pass = 0; pass < PASSES; pass++)
        for (Shape *shape = shapes; shape < shapes + SHAPES; shape++)
            sum += shape->area(shape->size); /* fault */
    return sum;
}

#define SUM_KIND(kind, area)                                                                       \
    for (unsigned *size = sizes[kind], *end = size + counts[kind]; size < end; size++)             \
    sum += area(*size)

APART static unsigned visit_by_kind(void)
{
    unsigned sum = 0;
    make_shapes();
    for (int pass = 0; pass < PASSES; pass++) {
        SUM_KIND(0, square);
        SUM_KIND(1, triangle);
        SUM_KIND(2, disc);
        SUM_KIND(3, strip);
    }
    return sum;
}

MAIN(visit_mixed, visit_by_kind)
