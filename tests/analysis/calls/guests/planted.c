/* Each function has one planted fault, on the line that says so, beside work that is innocent. */
#include <stdio.h>

#define ROUNDS 20000
#define WORDS (1 << 22)
#define PLANTED __attribute__((noinline))
#define NEXT(x) ((x) * 1664525u + 1013904223u)

static unsigned big[WORDS];
static unsigned char coins[ROUNDS];
static volatile unsigned near[64], divisor = 3;
static volatile double factor = 1.0000001;

PLANTED unsigned gather(void) {
    unsigned sum = 0, x = 1;
    for (int i = 0; i < ROUNDS; i++) {
        x = NEXT(x);
        sum += big[x >> 10]; /* guilty gather */
        sum ^= near[0];
    }
    return sum;
}

/* Out of order, all of the other work is done while the loads wait. */
PLANTED unsigned busy(void) {
    unsigned sum = 0, x = 9, y = 1, z = 2;
    for (int i = 0; i < ROUNDS; i++) {
        x = NEXT(x);
        sum += big[x >> 10]; /* guilty busy */
        y = (y ^ near[0]) + (y >> 3);
        z = (z + near[1]) ^ (y << 2);
        y += z >> 7;
    }
    return sum + y + z;
}

PLANTED unsigned chase(void) {
    unsigned at = 0, sum = 0;
    for (int i = 0; i < ROUNDS; i++) {
        sum += near[i & 63];
        at = big[at]; /* guilty chase */
        sum ^= near[32];
    }
    return at + sum;
}

/* Two loads whose addresses are computed alike: only the run's counts tell which one misses. */
PLANTED unsigned alike(void) {
    unsigned sum = 0, x = 7;
    for (int i = 0; i < ROUNDS; i++) {
        x = NEXT(x);
        sum ^= big[x >> 24];
        sum += big[x >> 10]; /* guilty alike */
    }
    return sum;
}

PLANTED unsigned scatter(void) {
    unsigned sum = 0, x = 3;
    for (int i = 0; i < ROUNDS; i++) {
        x = NEXT(x);
        sum += near[x >> 26];
        big[x >> 10] = i; /* guilty scatter */
    }
    return sum;
}

PLANTED double quotient(void) {
    double x = 1e300, by = factor;
    unsigned sum = 0;
    for (int i = 0; i < ROUNDS; i++) {
        sum += near[1];
        x = x / by; /* guilty quotient */
        sum ^= near[2];
    }
    return x + sum;
}

PLANTED unsigned divide(void) {
    unsigned x = -1, by = divisor, sum = 0;
    for (int i = 0; i < ROUNDS; i++) {
        sum += near[1];
        x = ~(~(~(x / by) / by) / by); /* guilty divide */
        sum ^= near[2];
    }
    return x + sum;
}

/* No division waits for another's result, only for the divider. */
PLANTED void divider(void) {
    static volatile double out[4];
    double by = factor;
    for (int i = 0; i < ROUNDS; i++) {
        double x = out[0];
        out[1] = x / by; /* guilty divider */
        near[3] = i;
    }
}

/* The result is used some blocks later. */
PLANTED double apart(void) {
    double x = 1e300, by = factor;
    for (int i = 0; i < ROUNDS; i++) {
        double next = x / by; /* guilty apart */
        if (near[4] == 9)
            near[5] = i;
        if (near[6] == 0)
            near[7] = i;
        factor = x = next;
    }
    return x;
}

PLANTED void toss(void) {
    for (int i = 0; i < ROUNDS; i++) {
        if (coins[i] & 1) /* guilty toss */
            near[8] = i;
    }
}

PLANTED void tosses(void) {
    for (int i = 0; i < ROUNDS; i++) {
        unsigned c = coins[i];
        if (c & 2) near[8] = i; if (c & 4) near[9] = i; if (c & 8) near[10] = i; /* guilty tosses */
    }
}

int main(void) {
    /* One cycle through every sixteenth word, in no order. */
    for (unsigned i = 0, at = 0, x = 5; i < ROUNDS; i++) {
        at = big[at] = NEXT(at / 16) % (WORDS / 16) * 16;
        x ^= x << 13, x ^= x >> 17, x ^= x << 5;
        coins[i] = x >> 24;
    }
    unsigned sum = gather() + alike() + busy();
    sum += chase();
    sum += scatter() + divide();
    toss();
    tosses();
    divider();
    double x = quotient();
    printf("%u %g\n", sum, x + apart());
}
