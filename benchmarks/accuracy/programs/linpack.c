/* LINPACK's benchmark: Gaussian elimination with partial pivoting on a matrix of order 100, in
   double precision, with the BLAS's inner loop unrolled four times. */
#include <math.h>

enum { ORDER = 100, STRIDE = 201 };
static double matrix[ORDER][STRIDE], right[ORDER];
static int pivots[ORDER];

static __attribute__((noinline)) void daxpy(int n, double by, const double *x, double *y) {
    int i = 0;
    for (; i < n % 4; i++) y[i] += by * x[i];
    for (; i < n; i += 4) {
        y[i] += by * x[i];
        y[i + 1] += by * x[i + 1];
        y[i + 2] += by * x[i + 2];
        y[i + 3] += by * x[i + 3];
    }
}

static double exchange(double *column, int row, int pivot) {
    double value = column[pivot];
    column[pivot] = column[row];
    return column[row] = value;
}

static void factor(void) {
    for (int k = 0; k < ORDER - 1; k++) {
        double *column = matrix[k];
        int pivot = k;
        for (int i = k + 1; i < ORDER; i++)
            if (fabs(column[i]) > fabs(column[pivot])) pivot = i;
        pivots[k] = pivot;
        double scale = -1 / exchange(column, k, pivot);
        for (int i = k + 1; i < ORDER; i++) column[i] *= scale;
        for (int j = k + 1; j < ORDER; j++)
            daxpy(ORDER - k - 1, exchange(matrix[j], k, pivot), column + k + 1, matrix[j] + k + 1);
    }
}

static void solve(void) {
    for (int k = 0; k < ORDER - 1; k++)
        daxpy(ORDER - k - 1, exchange(right, k, pivots[k]), matrix[k] + k + 1, right + k + 1);
    for (int k = ORDER - 1; k >= 0; k--) daxpy(k, -(right[k] /= matrix[k][k]), matrix[k], right);
}

static __attribute__((noinline)) void set_up(void) {
    for (int i = 0; i < ORDER; i++) right[i] = 0;
    for (int j = 0, seed = 1325; j < ORDER; j++)
        for (int i = 0; i < ORDER; i++)
            right[i] += matrix[j][i] = (seed = 3125 * seed % 65536) / 16384.0 - 2;
}

/* Fails unless the solution is the one that the right-hand side was made for: all ones. */
int main(void) {
    for (int round = 0; round < ROUNDS; round++) {
        set_up();
        factor();
        solve();
    }
    return fabs(right[0] - 1) > 1e-6;
}
