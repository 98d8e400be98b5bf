CREATE TABLE t (id INT PRIMARY KEY, code VARCHAR UNIQUE, n INT NOT NULL DEFAULT 1 CHECK (n > 0), a INT, b INT, UNIQUE (a, b), CHECK (t.a < b)) WITH (shard_by = 'n');
INSERT INTO t SELECT i, 'c' || i, i % 9 + 1, i, i + 1 FROM range(3000) r(i);
INSERT INTO t (id) VALUES (-1), (-2);
INSERT INTO t (id, a, b) VALUES (-3, 5, NULL), (-4, 5, NULL), (-5, 5, 7), (-6, 4, 6);
-- error
INSERT INTO t (id, n) VALUES (7, 3);
-- error
INSERT INTO t (id) VALUES (-7), (-7);
-- error
INSERT INTO t (id, code) VALUES (-7, 'c2999');
-- error
INSERT INTO t (id, a, b) VALUES (-7, 5, 6);
-- error
INSERT INTO t (id) SELECT i FROM range(2999, 3700) r(i);
-- error
INSERT INTO t (id) SELECT 5000 + i % 699 FROM range(700) r(i);
-- error
INSERT INTO t (id) SELECT i FROM range(2999, 9000) r(i);
-- error
INSERT INTO t (id) VALUES (NULL);
-- error
INSERT INTO t (id, n) VALUES (-7, NULL);
-- error
INSERT INTO t (id, n) VALUES (-7, 0);
-- error
INSERT INTO t (id, a, b) VALUES (-7, 9, 1);
-- error
UPDATE t SET id = 1 WHERE id = 2;
-- error
UPDATE t SET code = 'same';
-- error
UPDATE t SET n = n - 1;
-- error
UPDATE t SET n = NULL WHERE id = 5;
INSERT INTO t (id) SELECT i FROM range(3000, 3700) r(i);
UPDATE t SET id = id + 1 WHERE id >= 2500;
UPDATE t SET id = 3 - id WHERE id IN (1, 2);
BEGIN;
DELETE FROM t WHERE id = 10;
INSERT INTO t (id, code) VALUES (10, 'c10');
COMMIT;
BEGIN;
INSERT INTO t (id) VALUES (-20);
-- error
INSERT INTO t (id) VALUES (-20);
ROLLBACK;
CREATE TABLE keys (f DOUBLE UNIQUE, z TIMESTAMPTZ UNIQUE, b BLOB UNIQUE, e ENUM('x', 'y') UNIQUE, s VARCHAR COLLATE NOCASE UNIQUE CHECK (s <> 'NO'), d DECIMAL(30, 4) UNIQUE);
INSERT INTO keys VALUES (0.0, '2024-01-01 00:00:00+02', '\x00''', 'x', 'it''s', 1.5), ('nan', 'infinity', '', 'y', 'IT''S', 2);
-- error
INSERT INTO keys (f) VALUES (-0.0::DOUBLE);
-- error
INSERT INTO keys (f) VALUES ('nan');
-- error
INSERT INTO keys (z) VALUES ('2023-12-31 22:00:00+00');
-- error
INSERT INTO keys (b) VALUES ('\x00''');
-- error
INSERT INTO keys (e) VALUES ('y');
-- error
INSERT INTO keys (s) VALUES ('it''s');
-- error
INSERT INTO keys (s) VALUES ('no');
-- error
INSERT INTO keys (d) VALUES (1.50001);
CREATE TABLE choice (u UNION(a INT, b VARCHAR) NOT NULL, l INT[] NOT NULL DEFAULT []);
INSERT INTO choice (u) VALUES (1);
-- error
INSERT INTO choice (u) VALUES (NULL);
-- error
INSERT INTO choice VALUES (1, NULL);
CREATE TABLE plain (a INT, b INT);
INSERT INTO plain SELECT i, i % 100 FROM range(200) r(i);
-- error
CREATE UNIQUE INDEX on_b ON plain (b);
CREATE UNIQUE INDEX on_a ON plain (a);
CREATE INDEX IF NOT EXISTS on_a ON plain (b);
CREATE INDEX on_both ON plain USING ART (b DESC, "A");
SELECT * FROM plain WHERE a = 17;
-- error
INSERT INTO plain VALUES (1, 1);
INSERT OR REPLACE INTO plain VALUES (1, -1);
-- error
CREATE INDEX on_a ON t (a);
DROP INDEX on_a;
DROP INDEX IF EXISTS on_a;
-- error
DROP INDEX on_a;
INSERT INTO plain VALUES (1, 1);
CREATE TABLE rising (id BIGINT PRIMARY KEY, n INT);
INSERT INTO rising SELECT i, i FROM range(1000) r(i);
INSERT INTO rising VALUES (1000, 0), (1001, 0);
INSERT INTO rising VALUES (1002, 0);
-- error
INSERT INTO rising VALUES (1003, 0), (1001, 0);
-- error
INSERT INTO rising VALUES (1003, 0), (999, 0);
-- error
UPDATE rising SET id = 1002 WHERE id = 5;
DELETE FROM rising WHERE id = 1002;
INSERT INTO rising VALUES (1002, 1);
ALTER TABLE rising ADD COLUMN code INT;
CREATE UNIQUE INDEX rising_code ON rising (code);
INSERT INTO rising VALUES (1004, 0, 1);
-- error
INSERT INTO rising VALUES (1005, 0, 1);
