/** `size` thousand calls of a function too small to pay for crossing into native code. */
final class Calls extends Workload {
    private final boolean jni;

    Calls(boolean jni) {
        this.jni = jni;
    }

    long run(int size) {
        int hash = 0;
        for (int i = 0; i < size; i++) hash = jni ? nativeThousand(hash) : thousand(hash);
        return hash;
    }

    private static int thousand(int hash) {
        for (int i = 0; i < 1000; i++) hash = mix(hash, i);
        return hash;
    }

    private static int nativeThousand(int hash) {
        for (int i = 0; i < 1000; i++) hash = Native.mix(hash, i);
        return hash;
    }

    static int mix(int hash, int value) {
        return (hash ^ value) * 16777619;
    }
}
