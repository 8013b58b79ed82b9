/* A mend puts right what Unicorn gets wrong in one kind of instruction. */
#pragma once
#include "../unicorn/site.h"

typedef struct {
    const char *name;
    /* Called once, when attaching: swaps helpers, redirects calls, checks layouts. May be null. */
    void (*install)(void);
    /* Sees each instruction before QEMU does. May be null. */
    Mender *translate;
} Mend;

/* Null past the ISA's last. */
const Mend *mend_at(const char *isa, unsigned index);

/* All of the ISA's but the one named, which a test leaves out. */
void mends_install(const char *left_out);
