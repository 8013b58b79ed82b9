/* The SHA extensions, which Unicorn lacks. The names of variables are those of FIPS 180-4. */
#include "../x86/site.h"
#include "sse.h"

#define SHA1RNDS4 0x0f3acc
#define SHA1NEXTE 0x0f38c8

/* From the lowest. SHA-1's instructions keep the first word in the highest. */
typedef struct {
    uint32_t at[4];
} Words;

static Words words_of(const XmmRegister *xmm)
{
    Words words;
    memcpy(&words, xmm, sizeof words);
    return words;
}

static void set_words(XmmRegister *xmm, Words words)
{
    memcpy(xmm, &words, sizeof words);
}

static uint32_t left(uint32_t word, int places)
{
    return word << places | word >> (32 - places);
}

static uint32_t right(uint32_t word, int places)
{
    return left(word, 32 - places);
}

static uint32_t choose(uint32_t x, uint32_t y, uint32_t z)
{
    return (x & y) ^ (~x & z);
}

static uint32_t majority(uint32_t x, uint32_t y, uint32_t z)
{
    return (x & y) ^ (x & z) ^ (y & z);
}

static void sha1rnds4(XmmRegister *destination, const XmmRegister *source, unsigned immediate)
{
    static const uint32_t constants[] = {0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6};
    const unsigned stage = immediate % 4;
    Words hash = words_of(destination), w = words_of(source);
    /* The first word of the schedule has had `e` added. */
    uint32_t a = hash.at[3], b = hash.at[2], c = hash.at[1], d = hash.at[0], e = 0;
    for (int i = 3; i >= 0; i--) {
        uint32_t f = stage == 0 ? choose(b, c, d) : stage == 2 ? majority(b, c, d) : b ^ c ^ d;
        uint32_t t = left(a, 5) + f + e + constants[stage] + w.at[i];
        e = d, d = c, c = left(b, 30), b = a, a = t;
    }
    set_words(destination, (Words){{d, c, b, a}});
}

static void sha1nexte(X86State *state, XmmRegister *destination, const XmmRegister *source)
{
    Words w = words_of(source);
    w.at[3] += left(destination->doublewords[3], 30);
    set_words(destination, w);
}

static void sha1msg1(X86State *state, XmmRegister *destination, const XmmRegister *source)
{
    Words w = words_of(destination), next = words_of(source);
    set_words(destination, (Words){{w.at[0] ^ next.at[2], w.at[1] ^ next.at[3], w.at[2] ^ w.at[0],
                                    w.at[3] ^ w.at[1]}});
}

static void sha1msg2(X86State *state, XmmRegister *destination, const XmmRegister *source)
{
    Words w = words_of(destination), earlier = words_of(source);
    for (int i = 3; i >= 0; i--)
        w.at[i] = left(w.at[i] ^ (i ? earlier.at[i - 1] : w.at[3]), 1);
    set_words(destination, w);
}

/* XMM0 has the words of the schedule, with their constants added. */
static void sha256rnds2(X86State *state, XmmRegister *destination, const XmmRegister *source)
{
    Words older = words_of(destination), newer = words_of(source);
    uint32_t a = newer.at[3], b = newer.at[2], c = older.at[3], d = older.at[2];
    uint32_t e = newer.at[1], f = newer.at[0], g = older.at[1], h = older.at[0];
    for (int i = 0; i < 2; i++) {
        uint32_t t1 = h + (right(e, 6) ^ right(e, 11) ^ right(e, 25)) + choose(e, f, g) +
                      state->xmm[0].doublewords[i];
        uint32_t t2 = (right(a, 2) ^ right(a, 13) ^ right(a, 22)) + majority(a, b, c);
        h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
    }
    set_words(destination, (Words){{f, e, b, a}});
}

static void sha256msg1(X86State *state, XmmRegister *destination, const XmmRegister *source)
{
    Words w = words_of(destination);
    for (int i = 0; i < 4; i++) {
        uint32_t x = i < 3 ? w.at[i + 1] : source->doublewords[0];
        w.at[i] += right(x, 7) ^ right(x, 18) ^ x >> 3;
    }
    set_words(destination, w);
}

static void sha256msg2(X86State *state, XmmRegister *destination, const XmmRegister *source)
{
    Words w = words_of(destination);
    for (int i = 0; i < 4; i++) {
        uint32_t x = i < 2 ? source->doublewords[i + 2] : w.at[i - 2];
        w.at[i] += right(x, 17) ^ right(x, 19) ^ x >> 10;
    }
    set_words(destination, w);
}

static void *function_of(uint32_t opcode)
{
    static void *const by_opcode[] = {sha1nexte,   sha1msg1,   sha1msg2,
                                      sha256rnds2, sha256msg1, sha256msg2};
    if (opcode == SHA1RNDS4)
        return sha1rnds4;
    return opcode - SHA1NEXTE < LENGTH(by_opcode) ? by_opcode[opcode - SHA1NEXTE] : NULL;
}

typedef struct {
    Editor editor;
    void *function;
} Diversion;

static void divert(Editor *editor, Call *call)
{
    call->function = ((Diversion *)editor)->function;
    emit_call(call);
}

/* QEMU is shown `pand` or `pshufd`, which are as long and have the same operands. */
bool sse_add_sha(Site *site)
{
    const X86Instruction instruction = *x86_at(site);
    Diversion diversion = {{.call = divert}, function_of(instruction.opcode)};
    if (!diversion.function || instruction.selector)
        return false;
    uint8_t code[X86_LONGEST];
    x86_fetch(site, code);
    uint8_t *opcode = &code[instruction.opcode_at];
    memcpy(opcode, instruction.opcode == SHA1RNDS4 ? "\x66\x0f\x70" : "\x66\x0f\xdb", 3);
    if (instruction.rex)
        opcode[-1] = 0x66, opcode[0] = instruction.rex;
    emit_push(&diversion.editor);
    x86_translate_as(site, code, instruction.length);
    emit_pop();
    return true;
}
