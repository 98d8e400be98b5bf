CREATE TABLE t (id INT, name VARCHAR DEFAULT 'none', price DECIMAL(9, 2) DEFAULT 1 + 1, day DATE);
INSERT INTO t VALUES (1, 'a', 1.005, '2024-02-29'), (2.5, 7, '3', NULL), ('4', DEFAULT, (DEFAULT), DATE '2020-01-01');
INSERT INTO t (day, ID) VALUES ('2021-01-01', 5),;
INSERT INTO t DEFAULT VALUES;
INSERT INTO main.t (VALUES (6, 'in brackets', DEFAULT, NULL));
INSERT INTO wattdb.main."T" (id) VALUES (7), (8) LIMIT 1;
INSERT INTO t (name) VALUES (1.50), (2), ('mixed'), (true);
INSERT INTO t (id, name) VALUES ((SELECT max(id) + 1 FROM t), 1.50), (20, DEFAULT), (21, 'x');
INSERT INTO t (id) VALUES (extract(year FROM DATE '2020-01-01'));
INSERT INTO t SELECT id + 100, upper(name), price * 2, day FROM t WHERE id IS NOT NULL;
INSERT INTO t (id) FROM range(3);
INSERT INTO t (id, day) (SELECT 1, NULL UNION ALL SELECT 1, NULL);
INSERT INTO t (id, price) SELECT id, id FROM t WHERE id > 0 ORDER BY id DESC LIMIT 2;
INSERT INTO t BY NAME SELECT '2022-02-02' AS "DAY", 9 AS id;
INSERT INTO t BY POSITION (name) SELECT 'positional';
WITH update AS (SELECT 30 AS n), b(m) AS MATERIALIZED (SELECT n + 1 FROM update) INSERT INTO t (id) SELECT m FROM b;
WITH a AS (SELECT 32 AS n) INSERT INTO t (id) WITH a AS (SELECT 33 AS n) FROM a;
WITH RECURSIVE r(n) AS (SELECT 40 UNION ALL SELECT n + 1 FROM r WHERE n < 43) INSERT INTO t (id) FROM r;
WITH t AS (SELECT 50 AS id) INSERT INTO t (id) FROM t;
/* a comment; */ INSERT INTO t (name) VALUES ('returning; ''é'' -- not a comment'), ($$on conflict ($$) -- the end;
INSERT INTO t (id) SELECT a.id AS "returning" FROM t a JOIN (SELECT true AS conflict) ON conflict WHERE a.id = 4;
INSERT INTO t SELECT * FROM t WHERE false;
INSERT INTO t (id) VALUES (60), (61) RETURNING *;
INSERT INTO t (id) VALUES (62) RETURNING t.id + 1, upper(name) AS loud, id, id, COLUMNS('pri.*');
INSERT INTO t (id) SELECT 63 WHERE false RETURNING id;
INSERT INTO t (id) VALUES (64) RETURNING id::HUGEINT, [name], {'a': price};
-- error
INSERT INTO t VALUES (1);
-- error
INSERT INTO t SELECT 1, 2;
-- error
INSERT INTO t (id) VALUES ((SELECT 1), 2);
-- error
INSERT INTO t (id, ID) VALUES (1, 2);
-- error
INSERT INTO t (absent) VALUES (1);
-- error
INSERT INTO t BY NAME SELECT 1 AS absent;
-- error
INSERT INTO t BY NAME VALUES (1);
-- error
INSERT INTO absent VALUES (1);
-- error
INSERT INTO t (id) VALUES (1), ('x');
-- error
INSERT INTO t (id) SELECT CASE WHEN i = 299999 THEN 1e12 ELSE i END FROM range(300000) r(i);
-- error
INSERT INTO t (id) VALUES (65) RETURNING (SELECT 1);
-- error
INSERT INTO t (id) VALUES (65) RETURNING count(*);
-- error
INSERT INTO t (id) VALUES (65) RETURNING row_number() OVER ();
-- error
INSERT INTO t (id) VALUES (65) RETURNING absent;
-- error
INSERT INTO t (id, name) VALUES (65, 'x') RETURNING name::INT;
CREATE TABLE kinds (e ENUM('a', 'b''c'), i INTERVAL, h HUGEINT, u UUID, j JSON, b BLOB, l INT[], s STRUCT(x INT, y ENUM('p', 'q')), m MAP(VARCHAR, INT), z TIMESTAMPTZ, n UNION(a INT, b VARCHAR), f FLOAT[2], t BIT);
INSERT INTO kinds VALUES ('b''c', '3 months 5000000 hours', 170141183460469231731687303715884105727, '00000000-0000-0000-0000-000000000001', '{"a": 1}', '\xff', [1, NULL], {'x': 1, 'y': 'q'}, MAP {'k': 1}, '2024-01-01 00:00:00+02', 'text', [1, 2], '101');
INSERT INTO kinds DEFAULT VALUES;
INSERT INTO kinds FROM kinds;
UPDATE kinds SET e = 'a' WHERE h IS NULL RETURNING e, s, n;
MERGE INTO kinds USING (SELECT 'a' AS e) USING (e) WHEN MATCHED THEN UPDATE SET l = [5] WHEN NOT MATCHED BY SOURCE THEN UPDATE SET l = [];
DELETE FROM kinds WHERE h IS NULL RETURNING e, u, l;
-- error
INSERT INTO kinds (e) VALUES ('z');
-- error
INSERT INTO kinds (j) VALUES ('{');
