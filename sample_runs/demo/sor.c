/* Solves Laplace's equation on a square by successive over-relaxation. */
#include "demo.h"

enum { SIDE = 40, MOST_SWEEPS = 1000 };
static double grid[SIDE][SIDE];

/* Harmonic on the grid too, so the solution with this boundary is known. */
static double exact(int x, int y, int tilt)
{
    return x * x - y * y + tilt * x * y;
}

NAMED static double sor_sweep(double omega)
{
    double change = 0;
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++) {
            double around = grid[y - 1][x] + grid[y + 1][x] + grid[y][x - 1] + grid[y][x + 1];
            double step = omega * (around / 4 - grid[y][x]);
            grid[y][x] += step;
            change += __builtin_fabs(step);
        }
    return change;
}

bool sor_job(uint32_t *sweeps)
{
    int tilt = next_random() % 64;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) {
            bool edge = x == 0 || y == 0 || x == SIDE - 1 || y == SIDE - 1;
            grid[y][x] = edge ? exact(x, y, tilt) : 0;
        }
    for (*sweeps = 1; sor_sweep(1.855) > 1e-3 && *sweeps < MOST_SWEEPS;)
        ++*sweeps;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            if (!(__builtin_fabs(grid[y][x] - exact(x, y, tilt)) < 1e-3))
                return false;
    return true;
}
