/** Its constructor prepares it; only `run` is traced. */
abstract class Workload {
    private int state = 0x2545F491;

    /** Returns a checksum. */
    abstract long run(int size) throws Exception;

    void finish() {}

    final void seed(int seed) {
        state = seed * 0x9E3779B9 | 1;
    }

    /** A xorshift generator, so that no runtime's own library takes part. 0 to 2^31 - 1. */
    final int random() {
        state ^= state << 13;
        state ^= state >>> 17;
        state ^= state << 5;
        return state >>> 1;
    }

    final double[] noise(int length) {
        double[] values = new double[length];
        for (int i = 0; i < length; i++) values[i] = random() / 2147483648.0;
        return values;
    }

    static long checksum(double[] values) {
        double sum = 0;
        for (int i = 0; i < values.length; i++) sum += values[i] * (i % 7 + 1);
        return Math.round(sum * 1000);
    }
}
