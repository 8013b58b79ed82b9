/**
 * The benchmark that Hamanaka, Sakamoto and Yamaguchi describe: keeps `kept` objects in an array
 * and creates `size` more. Each replaces a random element, and `relinks` pointers then change.
 */
final class Links extends Workload {
    private static final class Link {
        Link next;
        int[] payload;
    }

    private final int meanLength, relinks;
    private Link[] links;
    private int created;
    private boolean outOfMemory;

    Links(int kept, int meanLength, int relinks, int seed) {
        this.meanLength = meanLength;
        this.relinks = relinks;
        seed(seed);
        links = new Link[kept];
        try {
            for (int i = 0; i < kept; i++) links[i] = create();
            for (int i = 0; i < kept; i++) links[i].next = links[random() % kept];
        } catch (OutOfMemoryError error) {
            giveUp();
        }
    }

    private Link create() {
        Link link = new Link();
        link.payload = new int[(int) (-meanLength * Math.log((random() + 1.0) / 2147483648.0))];
        return link;
    }

    long run(int size) {
        long sum = 0;
        try {
            for (; created < size && !outOfMemory; created++) sum += step();
        } catch (OutOfMemoryError error) {
            giveUp();
        }
        return sum;
    }

    private int step() {
        int kept = links.length;
        Link link = create();
        link.next = links[random() % kept];
        links[random() % kept] = link;
        for (int i = 0; i < relinks; i++) links[random() % kept].next = links[random() % kept];
        return link.payload.length;
    }

    private void giveUp() {
        links = null;
        outOfMemory = true;
    }

    void finish() {
        links = null;
        System.out.println("created " + created);
        System.out.println("out of memory " + (outOfMemory ? 1 : 0));
    }
}
