import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** Hot loops for the JIT, garbage for the collector, and faults that the JVM takes as signals. */
public class Workers {
    static final AtomicLong total = new AtomicLong();

    static int length(int[] array) {
        try {
            return array.length;
        } catch (NullPointerException e) {
            return -1;
        }
    }

    static void work(int seed) {
        List<int[]> kept = new ArrayList<>();
        long sum = seed;
        for (int i = 0; i < 20000; i++) {
            int[] array = i % 5000 == 4999 ? null : new int[100 + i % 50];
            if (i % 100 == 0)
                kept.add(array);
            sum = sum * 31 + length(array) + (long) Math.sqrt(i);
        }
        total.addAndGet(sum + kept.size());
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread[] threads = new Thread[3];
        for (int i = 0; i < threads.length; i++) {
            int seed = i;
            threads[i] = new Thread() {
                public void run() {
                    work(seed);
                }
            };
            threads[i].start();
        }
        for (Thread thread : threads)
            thread.join();
        System.gc();
        System.out.println(total.get());
        System.exit(9);
    }
}
