/** What kernels.c and database.c provide. */
final class Native {
    static native void trace(boolean on);

    static native void transform(double[] points, double[] roots, int sign);

    static native void relax(double[] grid, int side);

    static native int mix(int hash, int value);

    /** The sum of the numbers in the result's first column, or -1 if the statement failed. */
    static native int execute(String sql);
}
