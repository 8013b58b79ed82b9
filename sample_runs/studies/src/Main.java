/** Runs one workload with tracing on, and prints a result that any runtime must agree on. */
public final class Main {
    public static void main(String[] args) throws Exception {
        System.load(System.getProperty("native") + "/kernels.jni");
        boolean jni = "jni".equals(System.getProperty("form"));
        int[] numbers = new int[args.length - 1];
        for (int i = 0; i < numbers.length; i++) numbers[i] = Integer.parseInt(args[i + 1]);
        Workload workload = choose(args[0], numbers, jni);
        Native.trace(true);
        long result = workload.run(numbers[0]);
        Native.trace(false);
        workload.finish();
        System.out.println(new StringBuilder("result ").append(result));
    }

    private static Workload choose(String name, int[] numbers, boolean jni) {
        if (name.equals("fft")) return new Fft(jni);
        if (name.equals("sor")) return new Sor(jni);
        if (name.equals("calls")) return new Calls(jni);
        if (name.equals("serial")) return new Serial();
        if (name.equals("rsa")) return new Rsa();
        if (name.equals("sqlite")) return new Database();
        if (name.equals("link")) return new Links(numbers[1], numbers[2], numbers[3], numbers[4]);
        throw new IllegalArgumentException(name);
    }
}
