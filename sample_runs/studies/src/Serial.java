import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;

/** `size` round trips of a tree of 63 objects through the library's serialization. */
final class Serial extends Workload {
    private Node tree = grow(6);

    private static final class Node implements Serializable {
        private static final long serialVersionUID = 1;
        Node left, right;
        String name;
        double weight;
        // No arrays: the first would load a provider of SHA-1, which costs more than the work.
        long value;

        long sum() {
            long own = name.hashCode() + (long) weight + value;
            return left == null ? own : own + 3 * left.sum() + 5 * right.sum();
        }
    }

    private Node grow(int depth) {
        if (depth == 0) return null;
        Node node = new Node();
        node.name = Integer.toHexString(random());
        node.weight = random() / 3.0;
        node.value = random();
        node.left = grow(depth - 1);
        node.right = grow(depth - 1);
        return node;
    }

    long run(int size) throws Exception {
        for (int trip = 0; trip < size; trip++) {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            ObjectOutputStream out = new ObjectOutputStream(bytes);
            out.writeObject(tree);
            out.close();
            ByteArrayInputStream in = new ByteArrayInputStream(bytes.toByteArray());
            tree = (Node) new ObjectInputStream(in).readObject();
        }
        return tree.sum();
    }
}
