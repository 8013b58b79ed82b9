/* Encrypts and decrypts with textbook RSA, by Montgomery multiplication. The key is a toy. */
#include "demo.h"

enum { WORDS = 16 };
typedef struct { uint32_t word[WORDS]; } number; /* least significant first */

static const number modulus = {{
    0x194bbc91, 0x788e56bc, 0x3e7bf801, 0x4e95df8e, 0xf7da04ab, 0x6222f4fd, 0xd460a977, 0x219c3bfd,
    0x60218629, 0x6dcd07fb, 0x0b5f1235, 0xf38c6f4d, 0x297cc75d, 0x2b054c45, 0xc000ec44, 0xd7109fcb,
}};
static const number private_exponent = {{
    0x6c162001, 0x455b45f4, 0x4dd9cea2, 0x8ae805bd, 0xc0b95cd9, 0x54caeb19, 0xd0342326, 0xa2b0cb8c,
    0xe85bcc01, 0x55c5b4c3, 0xd6b0f5ae, 0x52f0bbaf, 0x986ecdc4, 0x6652262c, 0x32324e1a, 0x74c8ee3d,
}};
static const number public_exponent = {{65537}}, one = {{1}};
static number r_squared;
static uint32_t minus_inverse;

/* Brings a value below twice the modulus, whose top bit is `carry`, below the modulus. */
NAMED static void rsa_reduce(number *out, const uint32_t *value, uint32_t carry)
{
    number less;
    int64_t borrow = 0;
    for (int i = 0; i < WORDS; i++) {
        borrow += (int64_t)value[i] - modulus.word[i];
        less.word[i] = borrow;
        borrow >>= 32;
    }
    for (int i = 0; i < WORDS; i++)
        out->word[i] = carry || !borrow ? less.word[i] : value[i];
}

NAMED static void rsa_multiply(number *out, const number *a, const number *b)
{
    uint32_t sum[WORDS + 1];
    for (int i = 0; i <= WORDS; i++)
        sum[i] = 0;
    for (int i = 0; i < WORDS; i++) {
        uint64_t product = (uint64_t)a->word[i] * b->word[0] + sum[0];
        uint32_t factor = (uint32_t)product * minus_inverse;
        uint64_t reduced = (uint64_t)factor * modulus.word[0] + (uint32_t)product;
        for (int j = 1; j < WORDS; j++) {
            product = (uint64_t)a->word[i] * b->word[j] + sum[j] + (product >> 32);
            reduced = (uint64_t)factor * modulus.word[j] + (uint32_t)product + (reduced >> 32);
            sum[j - 1] = reduced;
        }
        uint64_t top = sum[WORDS] + (product >> 32) + (reduced >> 32);
        sum[WORDS - 1] = top;
        sum[WORDS] = top >> 32;
    }
    rsa_reduce(out, sum, sum[WORDS]);
}

NAMED static void rsa_power(number *value, const number *exponent, int bits)
{
    number base;
    rsa_multiply(&base, value, &r_squared);
    rsa_multiply(value, &one, &r_squared);
    while (bits--) {
        rsa_multiply(value, value, value);
        if (exponent->word[bits / 32] >> bits % 32 & 1)
            rsa_multiply(value, value, &base);
    }
    rsa_multiply(value, value, &one);
}

NAMED static void rsa_prepare(void)
{
    uint32_t inverse = 1;
    for (int i = 0; i < 5; i++) /* Newton's method doubles the right bits each time. */
        inverse *= 2 - modulus.word[0] * inverse;
    minus_inverse = -inverse;
    r_squared = one;
    for (int bit = 0; bit < 2 * 32 * WORDS; bit++) {
        uint32_t doubled[WORDS], carry = 0;
        for (int i = 0; i < WORDS; i++) {
            doubled[i] = r_squared.word[i] << 1 | carry;
            carry = r_squared.word[i] >> 31;
        }
        rsa_reduce(&r_squared, doubled, carry);
    }
}

bool rsa_job(uint32_t *figure)
{
    if (!minus_inverse)
        rsa_prepare();
    number message = {{0}};
    for (int i = 0; i < WORDS - 1; i++)
        message.word[i] = next_random();
    number text = message;
    rsa_power(&text, &public_exponent, 17);
    *figure = text.word[0];
    rsa_power(&text, &private_exponent, 32 * WORDS);
    return memcmp(&text, &message, sizeof text) == 0;
}
