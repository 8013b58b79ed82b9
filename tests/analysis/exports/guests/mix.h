/* Inlined, so that one function has lines in two files. */
static inline __attribute__((always_inline)) unsigned mix(unsigned x) {
    return (x ^ x >> 7) * 2654435761u + 1;
}
