/* Finds a tone in noise with a radix-2 FFT, and transforms back. Double precision. */
#include "demo.h"

enum { POINTS = 4096 };
typedef struct { double re, im; } complex;
static complex roots[POINTS], signal[POINTS], data[POINTS];

static complex times(complex a, complex b)
{
    return (complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* Powers of exp(2 pi i / POINTS), for whose small angle three terms of each series suffice. */
NAMED static void fft_make_roots(void)
{
    const double x = 2 * 3.14159265358979323846 / POINTS, xx = x * x;
    const complex step = {1 - xx / 2 + xx * xx / 24, x * (1 - xx / 6 + xx * xx / 120)};
    roots[0] = (complex){1, 0};
    for (int i = 1; i < POINTS; i++)
        roots[i] = times(roots[i - 1], step);
}

NAMED static void fft_reorder(void)
{
    for (int i = 1, j = 0; i < POINTS; i++) {
        int bit = POINTS / 2;
        for (; j & bit; bit /= 2)
            j ^= bit;
        j |= bit;
        if (i < j) {
            complex held = data[i];
            data[i] = data[j];
            data[j] = held;
        }
    }
}

NAMED static void fft_butterflies(int direction)
{
    for (int half = 1, stride = POINTS / 2; half < POINTS; half *= 2, stride /= 2)
        for (complex *low = data; low < data + POINTS; low += 2 * half)
            for (int k = 0; k < half; k++) {
                complex a = low[k];
                complex b = times(low[k + half], roots[direction * k * stride & (POINTS - 1)]);
                low[k] = (complex){a.re + b.re, a.im + b.im};
                low[k + half] = (complex){a.re - b.re, a.im - b.im};
            }
}

NAMED static uint32_t fft_loudest_bin(void)
{
    uint32_t loudest = 0;
    double most = 0;
    for (int i = 0; i < POINTS; i++) {
        double power = data[i].re * data[i].re + data[i].im * data[i].im;
        if (power > most)
            most = power, loudest = i;
    }
    return loudest;
}

static bool fft_round_trip(uint32_t *found)
{
    uint32_t tone = next_random() % POINTS;
    for (int i = 0; i < POINTS; i++) {
        signal[i] = roots[tone * i % POINTS];
        signal[i].re += (int32_t)next_random() / 1e9;
        data[i] = signal[i];
    }
    fft_reorder();
    fft_butterflies(-1);
    *found = fft_loudest_bin();
    fft_reorder();
    fft_butterflies(1);
    for (int i = 0; i < POINTS; i++)
        if (!(__builtin_fabs(data[i].re / POINTS - signal[i].re) < 1e-9))
            return false;
    return *found == tone;
}

bool fft_job(uint32_t *figure)
{
    if (roots[0].re == 0)
        fft_make_roots();
    return fft_round_trip(figure) && fft_round_trip(figure);
}
