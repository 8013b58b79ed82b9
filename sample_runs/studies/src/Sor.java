/** `size` sweeps of successive over-relaxation on a grid of 100 by 100. */
final class Sor extends Workload {
    private static final int SIDE = 100;
    private final double[] grid = noise(SIDE * SIDE);
    private final boolean jni;

    Sor(boolean jni) {
        this.jni = jni;
    }

    long run(int size) {
        for (int sweep = 0; sweep < size; sweep++) {
            if (jni) Native.relax(grid, SIDE);
            else relax(grid, SIDE);
        }
        return checksum(grid);
    }

    /** With a factor of 1.25. */
    static void relax(double[] g, int side) {
        for (int row = side; row < side * (side - 1); row += side) {
            for (int i = row + 1, end = row + side - 1; i < end; i++) {
                g[i] = 0.3125 * (g[i - side] + g[i + side] + g[i - 1] + g[i + 1]) - 0.25 * g[i];
            }
        }
    }
}
