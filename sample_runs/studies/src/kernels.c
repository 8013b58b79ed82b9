/* The hot methods of Fft, Sor and Calls, step for step, and the switch for tracing. */
#include <jni.h>
#include <sys/prctl.h>

/* As blockwatt.h does, but without errno, which glibc and bionic keep differently. */
JNIEXPORT void Java_Native_trace(JNIEnv *env, jclass class, jboolean on)
{
    prctl(0x42574154, on ? 1UL : 0UL, 0UL, 0UL, 0UL);
}

JNIEXPORT void Java_Native_transform(JNIEnv *env, jclass class, jdoubleArray points,
                                     jdoubleArray table, jint sign)
{
    int n = (*env)->GetArrayLength(env, points);
    double *x = (*env)->GetPrimitiveArrayCritical(env, points, 0);
    double *roots = (*env)->GetPrimitiveArrayCritical(env, table, 0);
    for (int i = 0, j = 0; i < n; i += 2) {
        if (i < j) {
            double re = x[i], im = x[i + 1];
            x[i] = x[j];
            x[i + 1] = x[j + 1];
            x[j] = re;
            x[j + 1] = im;
        }
        int bit = n >> 1;
        for (; j & bit; bit >>= 1)
            j ^= bit;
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
        for (int i = 0; i < n; i++)
            x[i] *= scale;
    }
    (*env)->ReleasePrimitiveArrayCritical(env, table, roots, JNI_ABORT);
    (*env)->ReleasePrimitiveArrayCritical(env, points, x, 0);
}

JNIEXPORT void Java_Native_relax(JNIEnv *env, jclass class, jdoubleArray grid, jint side)
{
    double *g = (*env)->GetPrimitiveArrayCritical(env, grid, 0);
    for (int row = side; row < side * (side - 1); row += side) {
        for (int i = row + 1, end = row + side - 1; i < end; i++)
            g[i] = 0.3125 * (g[i - side] + g[i + side] + g[i - 1] + g[i + 1]) - 0.25 * g[i];
    }
    (*env)->ReleasePrimitiveArrayCritical(env, grid, g, 0);
}

JNIEXPORT jint Java_Native_mix(JNIEnv *env, jclass class, jint hash, jint value)
{
    return (unsigned)(hash ^ value) * 16777619u;
}
