/* SSE4.2's string comparisons. Unicorn misses a match that the register's end cuts off, takes an
 * odd bound for a range, and misreads large lengths.
 *
 * A set of elements is a bit for each byte here, so a word has two.
 */
#include "../x86/site.h"
#include "sse.h"

/* The immediate. QEMU adds HAS_REX_W. */
enum {
    OF_WORDS = 1 << 0,
    IS_SIGNED = 1 << 1,
    METHOD_SHIFT = 2,
    NEGATES = 1 << 4,
    ONLY_VALID = 1 << 5,
    LAST_OR_EXPANDED = 1 << 6,
    HAS_REX_W = 1 << 8,
};
enum { EQUAL_ANY, IN_RANGES, EQUAL_EACH, EQUAL_ORDERED };

#define EVERY_BYTE 0xffffu

typedef int8_t Bytes __attribute__((vector_size(16)));
typedef int16_t Words __attribute__((vector_size(16)));
typedef uint64_t Halves __attribute__((vector_size(16)));

typedef struct {
    Bytes elements;
    /* The valid part, in bytes. */
    unsigned length;
} String;

static inline unsigned as_set(Bytes truths)
{
    /* Each byte keeps a bit of its own, and a product adds them up in its highest byte. */
    Halves gathered = (Halves)truths & 0x8040201008040201;
    const uint64_t summing = 0x0101010101010101;
    return gathered[0] * summing >> 56 | gathered[1] * summing >> 56 << 8;
}

static inline Bytes equal(Bytes a, Bytes b, bool of_words)
{
    return of_words ? (Bytes)((Words)a == (Words)b) : (Bytes)(a == b);
}

static inline Bytes greater(Bytes a, Bytes b, bool of_words)
{
    return of_words ? (Bytes)((Words)a > (Words)b) : (Bytes)(a > b);
}

/* The element that begins at a byte, in every place. */
static inline Bytes repeated(Bytes elements, unsigned byte, bool of_words)
{
    return of_words ? (Bytes)((Words){0} + ((Words)elements)[byte / 2])
                    : (Bytes){0} + elements[byte];
}

static inline Bytes elements_of(const XmmRegister *xmm)
{
    Bytes elements;
    memcpy(&elements, xmm, sizeof elements);
    return elements;
}

static inline String ended_by_zero(const XmmRegister *xmm, unsigned how)
{
    unsigned zeros = as_set(equal(elements_of(xmm), (Bytes){0}, how & OF_WORDS));
    return (String){elements_of(xmm), __builtin_ctz(zeros | (EVERY_BYTE + 1))};
}

static inline String of_length(const XmmRegister *xmm, uint64_t length, unsigned how)
{
    int64_t count = how & HAS_REX_W ? (int64_t)length : (int32_t)length;
    int most = how & OF_WORDS ? 8 : 16;
    count = count < -most || count > most ? most : llabs(count);
    return (String){elements_of(xmm), count << (how & OF_WORDS)};
}

static inline unsigned valid(String string)
{
    return (1u << string.length) - 1;
}

static inline unsigned match(String pattern, String text, unsigned how)
{
    const bool of_words = how & OF_WORDS;
    const unsigned step = of_words ? 2 : 1;
    Bytes found = {0};
    switch (how >> METHOD_SHIFT & 3) {
    case EQUAL_ANY:
        for (unsigned at = 0; at < pattern.length; at += step)
            found |= equal(text.elements, repeated(pattern.elements, at, of_words), of_words);
        return as_set(found) & valid(text);
    case IN_RANGES: {
        /* Unsigned numbers are in the order of signed ones once their top bit is flipped. */
        int16_t top_bits = how & IS_SIGNED ? 0 : of_words ? 0x8000 : 0x8080;
        Bytes flip = (Bytes)((Words){0} + top_bits);
        Bytes values = text.elements ^ flip, bounds = pattern.elements ^ flip;
        for (unsigned at = 0; at + step < pattern.length; at += 2 * step)
            found |= ~(greater(repeated(bounds, at, of_words), values, of_words) |
                       greater(values, repeated(bounds, at + step, of_words), of_words));
        return as_set(found) & valid(text);
    }
    case EQUAL_EACH:
        found = equal(text.elements, pattern.elements, of_words);
        return (as_set(found) & valid(text) & valid(pattern)) |
               (EVERY_BYTE & ~valid(text) & ~valid(pattern));
    default: {
        unsigned starts = EVERY_BYTE;
        for (unsigned at = 0; at < pattern.length && starts; at += step) {
            found = equal(text.elements, repeated(pattern.elements, at, of_words), of_words);
            starts &= ((as_set(found) & valid(text)) | ~EVERY_BYTE) >> at;
        }
        return starts;
    }
    }
}

static inline unsigned compare(X86State *state, String pattern, String text, unsigned how)
{
    unsigned set = match(pattern, text, how);
    if (how & NEGATES)
        set ^= how & ONLY_VALID ? valid(text) : EVERY_BYTE;
    state->flags_source = (set ? X86_CF : 0) | (set & 1 ? X86_OF : 0) |
                          (text.length < 16 ? X86_ZF : 0) | (pattern.length < 16 ? X86_SF : 0);
    return set;
}

static void give_index(X86State *state, unsigned set, unsigned how)
{
    unsigned byte = 16;
    if (set)
        byte = how & LAST_OR_EXPANDED ? 31 - __builtin_clz(set) : __builtin_ctz(set);
    state->registers[X86_CX] = byte >> (how & OF_WORDS);
}

static void give_mask(X86State *state, unsigned set, unsigned how)
{
    XmmRegister *mask = &state->xmm[0];
    if (how & LAST_OR_EXPANDED) {
        for (int i = 0; i < 16; i++)
            mask->bytes[i] = -(set >> i & 1);
        return;
    }
    unsigned bits = how & OF_WORDS ? 0 : set;
    for (int i = 0; how & OF_WORDS && i < 8; i++)
        bits |= (set >> 2 * i & 1) << i;
    mask->quadwords[0] = bits;
    mask->quadwords[1] = 0;
}

#define COMPARISON(name, pattern, text, give)                                                      \
    static void name(X86State *state, const XmmRegister *a, const XmmRegister *b, unsigned how)    \
    {                                                                                              \
        give(state, compare(state, pattern, text, how), how);                                      \
    }
#define COUNTED(xmm, counter) of_length(xmm, state->registers[counter], how)

COMPARISON(pcmpestri, COUNTED(a, X86_AX), COUNTED(b, X86_DX), give_index)
COMPARISON(pcmpestrm, COUNTED(a, X86_AX), COUNTED(b, X86_DX), give_mask)
COMPARISON(pcmpistri, ended_by_zero(a, how), ended_by_zero(b, how), give_index)
COMPARISON(pcmpistrm, ended_by_zero(a, how), ended_by_zero(b, how), give_mask)

void sse_install_strings(void)
{
    emit_swap("helper_pcmpestri_xmm", pcmpestri, CHANGES_REGISTERS);
    emit_swap("helper_pcmpestrm_xmm", pcmpestrm, CHANGES_REGISTERS);
    emit_swap("helper_pcmpistri_xmm", pcmpistri, CHANGES_REGISTERS);
    emit_swap("helper_pcmpistrm_xmm", pcmpistrm, CHANGES_REGISTERS);
}
