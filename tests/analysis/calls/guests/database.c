// SQLite and zlib at work, on nothing that differs between runs.
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static char text[1 << 17], packed[1 << 17];
static size_t used;

static int on_row(void *unused, int count, char **values, char **names) {
    for (int i = 0; i < count; i++)
        used += sprintf(text + used, "%s|", values[i]);
    return 0;
}

int main(void) {
    sqlite3 *db;
    sqlite3_open(":memory:", &db);
    const char *work =
        "CREATE TABLE t (a INTEGER PRIMARY KEY, b TEXT, c REAL);"
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1500)"
        "  INSERT INTO t SELECT i, printf('row %d', i * 7919 % 1009), i / 8.0 FROM n;"
        "CREATE INDEX by_b ON t (b);"
        "UPDATE t SET c = c * 2 WHERE a % 3 = 0;"
        "DELETE FROM t WHERE b LIKE '%7';"
        "SELECT x.b, count(*), sum(y.c) FROM t x JOIN t y ON x.b = y.b"
        "  WHERE x.a IN (SELECT a FROM t WHERE c > (SELECT avg(c) FROM t)) GROUP BY 1 ORDER BY 3;";
    if (sqlite3_exec(db, work, on_row, NULL, NULL) != SQLITE_OK)
        return 1;
    sqlite3_close(db);
    uLongf size = sizeof packed, again = sizeof text;
    compress2((Bytef *)packed, &size, (Bytef *)text, used, 9);
    uncompress((Bytef *)text, &again, (Bytef *)packed, size);
    printf("%zu %lu %lu\n", used, size, again);
    return 0;
}
