CREATE TABLE t (id INT, n INT DEFAULT 7, tag VARCHAR COLLATE NOCASE) WITH (shard_by = 'id');
INSERT INTO t SELECT i, i % 10, ['a', 'A', 'b'][i % 3 + 1] FROM range(400) r(i);
CREATE TABLE s (id BIGINT, x INT) WITH (replicated = true);
INSERT INTO s SELECT i * 3, i FROM range(200) r(i);
UPDATE t SET n = n + 1;
UPDATE t SET id = id + 1000, n = id WHERE tag = 'A' AND id % 7 = 0;
SELECT * FROM t WHERE id = 1007;
UPDATE t SET n = DEFAULT, tag = 12 WHERE id < 5 RETURNING *;
UPDATE t AS a SET (n, tag) = (a.id, DEFAULT) WHERE a.id = 8;
UPDATE t a SET (n, tag) = row(1, 'row') WHERE a.id = 9;
UPDATE t SET (n, tag) = (3) WHERE main.t.id = 10;
UPDATE t SET n = CASE WHEN n IS DISTINCT FROM 3 THEN 0 ELSE 1 END, tag = [tag, 'x'][2] WHERE id BETWEEN 10 AND 13;
UPDATE t SET n = x FROM s WHERE s.id = t.id AND x > 50;
UPDATE t SET n = other.n FROM t other WHERE other.id = t.id + 1 AND t.id < 100;
UPDATE t SET n = a.x + b.x FROM s a JOIN s b USING (id), (VALUES (1)) WHERE a.id = t.id AND t.id < 20;
UPDATE t SET n = (SELECT max(x) FROM s WHERE s.id < t.id) WHERE id IN (SELECT x FROM s WHERE x < 30);
WITH m AS (SELECT max(n) AS top FROM t) UPDATE t SET n = top FROM m WHERE id = 50 RETURNING id, n AS top;
UPDATE t SET n = 1 WHERE false RETURNING n;
UPDATE s SET x = -x WHERE x % 2 = 0;
-- error
UPDATE t SET n = sum(n);
-- error
UPDATE t SET n = row_number() OVER ();
-- error
UPDATE t SET n = unnest([1, 2]);
-- error
UPDATE t SET n = *;
-- error
DELETE FROM t WHERE row_number() OVER () = 1;
-- error
DELETE FROM t WHERE row_id = 1;
-- error
UPDATE t SET n = 1, N = 2;
-- error
UPDATE t SET absent = 1;
-- error
UPDATE t SET n = 1 WHERE c1 = 1;
-- error
UPDATE t SET n = tag;
-- error
UPDATE t SET (n, tag) = (1, 2, 3);
DELETE FROM t WHERE id = 3;
DELETE FROM t WHERE id = 3;
DELETE FROM t a WHERE a.tag = 'B' AND id < 50 RETURNING id, tag = 'B';
DELETE FROM t USING s WHERE s.id = t.id AND x > 100;
DELETE FROM t WHERE NOT EXISTS (FROM s WHERE s.id = t.id) AND id > 1200;
WITH low AS (SELECT id FROM t ORDER BY id LIMIT 3) DELETE FROM t WHERE id IN (FROM low);
DELETE FROM s RETURNING x;
INSERT INTO s SELECT id, n FROM t;
DELETE FROM s;
BEGIN;
TRUNCATE t;
INSERT INTO t VALUES (1, 1, 'only');
SELECT * FROM t;
ROLLBACK;
TRUNCATE TABLE t;
TRUNCATE t;
CREATE TABLE own (rowid INT PRIMARY KEY, row_id INT, c1 INT);
INSERT INTO own SELECT i % 1000 + 7, i % 3, i FROM range(700) r(i);
UPDATE own SET c1 = rowid + row_id WHERE rowid % 2 = 0;
DELETE FROM own WHERE row_id = 1;
INSERT OR REPLACE INTO own VALUES (7, 7, 7), (1, 1, 1);
CREATE VIEW v AS FROM own;
-- error
DELETE FROM v;
-- error
UPDATE information_schema.tables SET table_name = 'x';
