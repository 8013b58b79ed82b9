/** Two hot methods, and each way in which HotSpot enters and leaves a frame. */
public class Planted {
    interface Shape { int area(); }
    static class Square implements Shape { public int area() { return 4; } }
    static class Disc implements Shape { public int area() { return 3; } }
    static class Strip implements Shape { public int area() { return 1; } }

    static final RuntimeException FAILURE = new RuntimeException();
    static int sum;

    static int hot(int rounds) {
        int hash = 1;
        for (int i = 0; i < rounds; i++) hash = hash * 31 + (hash >>> 7 ^ i);
        return hash;
    }

    static int neverCompiled(int rounds) {
        int hash = 1;
        for (int i = 0; i < rounds; i++) hash = hash * 31 + (hash >>> 7 ^ i);
        return hash;
    }

    static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

    static int measure(Shape shape) { return shape.area(); }

    static int fail(int n) { if (n % 4 == 0) throw FAILURE; return n; }
    static int pass(int n) { return fail(n) + 1; }
    static int recover(int n) { return n - 1; }
    static int attempt(int n) {
        try { return pass(n); } catch (RuntimeException caught) { return recover(n); }
    }

    static int surprise(int n) { return n + 2; }
    static int inlined(int n) { return n == 2900 ? surprise(n) : n; }
    static int afterwards(int n) { return n + 3; }
    static int speculate(int n) { return afterwards(inlined(n)); }

    static int lengthOf(int[] array) {
        try { return array.length; } catch (NullPointerException caught) { return afterNull(); }
    }
    static int afterNull() { return 5; }

    public static class Guest0 implements Runnable { public void run() {} }

    /** Defines Guest0 under another name. Once it is unloaded, the next takes its addresses. */
    static class Host extends ClassLoader {
        void visit(byte[] bytes, int number) throws Exception {
            for (int i = 1; i < bytes.length; i++)
                if (bytes[i - 1] == 't' && bytes[i] == '0') bytes[i] += number;
            Class<?> defined = defineClass(null, bytes, 0, bytes.length);
            Runnable guest = (Runnable) defined.getConstructor().newInstance();
            for (int i = 0; i < 300 + number; i++) guest.run();
        }
    }

    public static void main(String[] arguments) throws Exception {
        Shape[] shapes = {new Square(), new Disc(), new Strip()};
        int[] array = new int[1];
        for (int i = 0; i < 3000; i++) {
            sum += measure(shapes[i % 3]) + attempt(i) + speculate(i);
            sum += lengthOf(i % 1000 == 999 ? null : array);
            sum += (int) Runtime.getRuntime().maxMemory();
        }
        sum += fibonacci(16);
        for (int i = 0; i < 10; i++) sum += hot(1_000_000) + neverCompiled(20_000);
        String path = arguments[0] + "/Planted$Guest0.class";
        byte[] bytes = new java.io.FileInputStream(path).readAllBytes();
        for (int number = 1; number <= 4; number++) {
            new Host().visit(bytes.clone(), number);
            System.gc();
        }
    }
}
