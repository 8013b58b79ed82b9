/** Inserts `size` rows into the system's SQLite, in memory, with a query after every tenth. */
final class Database extends Workload {
    Database() {
        System.load(System.getProperty("native") + "/database.jni");
        execute("CREATE TABLE t (id INTEGER PRIMARY KEY, bucket INTEGER, name TEXT)");
        execute("CREATE INDEX by_bucket ON t (bucket)");
    }

    long run(int size) {
        long sum = 0;
        execute("BEGIN");
        for (int id = 0; id < size; id++) {
            int bucket = random() % 100;
            execute("INSERT INTO t VALUES (" + id + ", " + bucket + ", 'row " + random() + "')");
            if (id % 10 == 9) sum += execute("SELECT length(name) FROM t WHERE bucket = " + bucket);
        }
        execute("COMMIT");
        return sum;
    }

    private static int execute(String sql) {
        int result = Native.execute(sql);
        if (result < 0) throw new IllegalStateException(sql);
        return result;
    }
}
