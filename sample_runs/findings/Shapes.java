import java.util.Random;

/** Has a call with four targets in totalArea, and a short-lived array in checksum. */
public class Shapes {
    abstract static class Shape {
        int size;

        abstract int area();
    }

    static class Square extends Shape { int area() { return size * size; } }
    static class Triangle extends Shape { int area() { return size * size / 2; } }
    static class Disc extends Shape { int area() { return size * size * 201 / 256; } }
    static class Strip extends Shape { int area() { return size * 3; } }

    static int[] latest;

    static int totalArea(Shape[] shapes) {
        int sum = 0;
        for (Shape shape : shapes) sum += shape.area();
        return sum;
    }

    static int checksum(int seed) {
        int sum = 0;
        for (int record = 0; record < 500; record++) {
            int[] scratch = latest = new int[60];
            scratch[record % 60] = seed;
            sum += scratch[7];
        }
        return sum;
    }

    public static void main(String[] words) {
        Random random = new Random(1);
        Shape[] shapes = new Shape[2000];
        for (int i = 0; i < shapes.length; i++) {
            shapes[i] = switch (random.nextInt(4)) {
                case 0 -> new Square();
                case 1 -> new Triangle();
                case 2 -> new Disc();
                default -> new Strip();
            };
            shapes[i].size = i;
        }
        int sum = 0;
        for (int pass = 0; pass < 1000; pass++) sum += totalArea(shapes) + checksum(pass);
        System.out.println(sum);
    }
}
