/* Calls one routine on a short input in one child, and on a long one in another. The difference
   between the two processes is the cost of the extra length alone. */
#include <sys/wait.h>
#include <unistd.h>

#include "recipe.h"

#define ODD (~0UL / 3 * 2 + 1)

unsigned OPENSSL_armcap_P[4] = {CAPABILITIES}, OPENSSL_ia32cap_P[4] = {CAPABILITIES};
/* Only the results depend on their values. */
const unsigned char __gmp_binvert_limb_table[128], dav1d_mc_warp_filter[193][8];

/* Small enough to stay in every first-level cache. */
static _Alignas(64) unsigned char a[6144], b[6144], r[6144 + 2048], key[1024], state[1024];
static unsigned long zeros[8];

static void fill(unsigned char *bytes, unsigned long size) {
    static unsigned seed = 1;
    while (size--) *bytes++ = (seed = seed * 1103515245 + 12345) >> 16;
}

int main(void) {
    static const long lengths[] = {SHORT, LONG};
    fill(a, sizeof a), fill(b, sizeof b), fill(r, sizeof r), fill(key, sizeof key);
    SETUP;
    for (int child = 0, status; child < 2; child++) {
        if (fork() == 0) {
            long n = lengths[child];
            for (int repeat = 0; repeat < REPEATS; repeat++) { CALL; }
            _exit(0);
        }
        if (wait(&status) < 0 || status) return 1;
    }
    return 0;
}
