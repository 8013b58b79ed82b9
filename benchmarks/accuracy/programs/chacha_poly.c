/* Encrypts and authenticates packets of 16 KiB with OpenSSL's portable C. */
#include "crypto/chacha.h"
#include "crypto/poly1305.h"

static unsigned char packet[16384], secret[32], tag[16];
static unsigned key[8], counter[4];

void OPENSSL_cleanse(void *bytes, size_t size) { __builtin_memset(bytes, 0, size); }

int main(void) {
    POLY1305 state;
    for (int round = 0; round < ROUNDS; round++) {
        ChaCha20_ctr32(packet, packet, sizeof packet, key, counter);
        Poly1305_Init(&state, secret);
        Poly1305_Update(&state, packet, sizeof packet);
        Poly1305_Final(&state, tag);
    }
    return 0;
}
