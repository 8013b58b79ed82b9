/** `size` round trips of a 1,024-point complex Fourier transform. */
final class Fft extends Workload {
    private static final int POINTS = 1024;
    private final double[] points = noise(2 * POINTS);
    private final double[] roots = new double[POINTS];
    private final boolean jni;

    Fft(boolean jni) {
        this.jni = jni;
        for (int i = 0; i < POINTS; i += 2) {
            roots[i] = Math.cos(Math.PI * i / POINTS);
            roots[i + 1] = Math.sin(Math.PI * i / POINTS);
        }
    }

    long run(int size) {
        for (int step = 0; step < 2 * size; step++) {
            int sign = step % 2 == 0 ? -1 : 1;
            if (jni) Native.transform(points, roots, sign);
            else transform(points, roots, sign);
        }
        return checksum(points);
    }

    /** Radix 2, in place, on pairs of real and imaginary parts. The inverse (1) also scales. */
    static void transform(double[] x, double[] roots, int sign) {
        int n = x.length;
        for (int i = 0, j = 0; i < n; i += 2) {
            if (i < j) {
                double re = x[i], im = x[i + 1];
                x[i] = x[j];
                x[i + 1] = x[j + 1];
                x[j] = re;
                x[j + 1] = im;
            }
            int bit = n >> 1;
            for (; (j & bit) != 0; bit >>= 1) j ^= bit;
            j |= bit;
        }
        for (int half = 2, stride = n >> 1; half < n; half <<= 1, stride >>= 1) {
            for (int k = 0, root = 0; k < half; k += 2, root += stride) {
                double cos = roots[root], sin = sign * roots[root + 1];
                for (int a = k; a < n; a += 2 * half) {
                    int b = a + half;
                    double re = cos * x[b] - sin * x[b + 1], im = cos * x[b + 1] + sin * x[b];
                    x[b] = x[a] - re;
                    x[b + 1] = x[a + 1] - im;
                    x[a] += re;
                    x[a + 1] += im;
                }
            }
        }
        if (sign > 0) {
            double scale = 2.0 / n;
            for (int i = 0; i < n; i++) x[i] *= scale;
        }
    }
}
