/* Forward and inverse radix-2 transforms of 4,096 points, in double precision. */
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 4096 };
static double complex data[POINTS], roots[POINTS / 2];

/* Decimation in frequency leaves the order that decimation in time starts from. */
static void there_and_back(void)
{
    for (int half = POINTS / 2, stride = 1; half; half /= 2, stride *= 2)
        for (double complex *low = data; low < data + POINTS; low += 2 * half)
            for (int k = 0; k < half; k++) {
                double complex a = low[k], b = low[k + half];
                low[k] = a + b;
                low[k + half] = (a - b) * roots[k * stride];
            }
    for (int half = 1, stride = POINTS / 2; stride; half *= 2, stride /= 2)
        for (double complex *low = data; low < data + POINTS; low += 2 * half)
            for (int k = 0; k < half; k++) {
                double complex a = low[k], b = low[k + half] * conj(roots[k * stride]);
                low[k] = (a + b) / 2;
                low[k + half] = (a - b) / 2;
            }
}

int main(int argc, char **argv)
{
    for (int i = 0; i < POINTS; i++) {
        data[i] = i % 17 + i % 5 * I;
        roots[i / 2] = cexp(-2 * M_PI * I * (i / 2) / POINTS);
    }
    for (int rounds = atoi(argv[1]); rounds; rounds--)
        there_and_back();
    printf("%.6f %.6f\n", creal(data[99]), cimag(data[99]));
}
