CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT, weight REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
INSERT INTO t SELECT i, printf('name%d', i * 7919 % 503), i / 8.0 FROM n;
CREATE INDEX by_name ON t (name);
BEGIN;
DELETE FROM t;
ROLLBACK;
PRAGMA journal_mode = WAL;
UPDATE t SET weight = weight * 2 WHERE id % 3 = 0;
SELECT name, count(*), sum(weight) FROM t GROUP BY name ORDER BY 3 DESC, 1 LIMIT 5;
PRAGMA integrity_check;
