/* What the mends of AArch64, A32 and Thumb share. */
#pragma once
#include "mends.h"

/* The words whose bits under `mask` are `value`. */
typedef struct {
    uint32_t mask, value;
} Pattern;

static inline bool matches(uint32_t word, uint32_t mask, uint32_t value)
{
    return (word & mask) == value;
}

static inline bool matches_any(uint32_t word, const Pattern *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (matches(word, patterns[i].mask, patterns[i].value))
            return true;
    return false;
}

static inline unsigned field(uint32_t word, unsigned first, unsigned count)
{
    return word >> first & ((1u << count) - 1);
}

static inline uint32_t a64_word(const Site *site)
{
    return site_fetch(site, 0, 4);
}

static inline bool is_thumb(const Site *site)
{
    return site->flags & 1 << 8;
}

/* In Thumb, the first half is the upper one; an instruction of 16 bits gives 0. */
static inline uint32_t a32_word(const Site *site)
{
    if (!is_thumb(site))
        return site_fetch(site, 0, 4);
    uint32_t first = site_fetch(site, 0, 2);
    return first < 0xe800 ? 0 : first << 16 | site_fetch(site, 2, 2);
}

/* The same in A32's encoding, as far as it is a coprocessor's, VFP's or NEON's; or else 0. */
static inline uint32_t a32_vector_word(const Site *site)
{
    uint32_t word = a32_word(site);
    if (!is_thumb(site))
        return word;
    if (matches(word, 0xef000000, 0xef000000))
        return 0xf2000000 | field(word, 28, 1) << 24 | field(word, 0, 24);
    if (matches(word, 0xff100000, 0xf9000000))
        return 0xf4000000 | field(word, 0, 24);
    return matches(word, 0xec000000, 0xec000000) ? word : 0;
}

/* In place of an instruction of 32 bits. */
static inline void a32_translate_as(Site *site, uint32_t word)
{
    uint32_t code = is_thumb(site) ? word << 16 | word >> 16 : word;
    site_translate_as(site, &code, sizeof code, sizeof code);
}

/* Translates it so that its first access faults unless at a multiple of 1 << `log_bytes`. */
void translate_aligned(Site *site, unsigned log_bytes);
