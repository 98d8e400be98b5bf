CREATE SCHEMA "Sales.2024";
CREATE SCHEMA IF NOT EXISTS "sales.2024";
-- error
CREATE SCHEMA "SALES.2024";
CREATE TABLE "Sales.2024"."a ""b""" ("c d" INT, "é" VARCHAR, "select" INT DEFAULT 4) WITH (shard_by = 'c d', sort_by = 'é, "select"', copies = 2);
INSERT INTO "sales.2024"."A ""B""" VALUES (1, 'x', DEFAULT);
CREATE TABLE IF NOT EXISTS t (a INT);
INSERT INTO t VALUES (1), (2);
CREATE TABLE IF NOT EXISTS T (b INT);
CREATE TABLE IF NOT EXISTS t AS SELECT 5 AS z;
-- error
CREATE TABLE t (a INT);
CREATE OR REPLACE TABLE t AS SELECT a * 2 AS a, a, 'X' COLLATE NOCASE AS c, a + 1, sum(a) OVER () AS h, 'x'::ENUM('x', 'y') AS e FROM t;
SELECT count(*) FROM t WHERE c = 'x';
CREATE TABLE copy (p, q) WITH (replicated = true) AS FROM t;
CREATE TABLE shape AS FROM t WITH NO DATA;
CREATE TABLE nothing AS SELECT NULL AS n, [] AS l FROM range(100);
CREATE TABLE named AS WITH data AS (SELECT 1 AS one) FROM data WITH DATA;
CREATE TABLE many WITH (shard_by = 'i', sort_by = 'j') AS WITH r AS (FROM range(5000) r(i)) SELECT i, i % 7 AS j FROM r ORDER BY i;
CREATE TABLE turned AS PIVOT (SELECT j, i % 2 AS odd FROM many) ON j USING count(*) GROUP BY odd;
-- error
CREATE TABLE failed AS SELECT (i || 'x')::INT FROM many;
-- error
CREATE TABLE absent.t (a INT);
-- error
CREATE TABLE twice (a INT, A INT);
-- error
CREATE TABLE unknown (a WIDGET);
CREATE VIEW v (first) AS SELECT a, a + 1 FROM t WHERE a > 2;
CREATE VIEW "Sales.2024".w AS SELECT * FROM "a ""b""", v;
SELECT * FROM "Sales.2024".w;
CREATE VIEW IF NOT EXISTS v AS SELECT 1;
CREATE OR REPLACE VIEW v AS SELECT count(*) AS n FROM many;
SELECT * FROM "Sales.2024".w;
CREATE RECURSIVE VIEW counting (n) AS SELECT 1 UNION ALL SELECT n + 1 FROM counting WHERE n < 4;
SELECT * FROM counting;
-- error
CREATE VIEW bad AS FROM absent;
-- error
CREATE VIEW bad (a, b) AS SELECT 1;
-- error
CREATE OR REPLACE VIEW t AS SELECT 1;
-- error
CREATE OR REPLACE TABLE v (a INT);
-- error
DROP TABLE v;
-- error
DROP VIEW t;
ALTER VIEW counting RENAME TO counted;
SELECT * FROM counted;
COMMENT ON TABLE t IS 'it''s a table';
COMMENT ON COLUMN t.a IS 'first';
COMMENT ON VIEW v IS 'a view';
COMMENT ON COLUMN t.c IS 'gone';
COMMENT ON COLUMN t.c IS NULL;
SELECT table_name, comment FROM duckdb_tables() WHERE comment IS NOT NULL UNION ALL SELECT view_name, comment FROM duckdb_views() WHERE comment IS NOT NULL UNION ALL SELECT column_name, comment FROM duckdb_columns() WHERE comment IS NOT NULL;
DROP TABLE many;
-- error
SELECT * FROM v;
DROP VIEW v;
DROP VIEW IF EXISTS v;
DROP TABLE IF EXISTS many;
-- error
DROP TABLE many;
CREATE SCHEMA other;
CREATE TABLE other.twin (a INT UNIQUE);
INSERT INTO other.twin VALUES (1);
CREATE TABLE twin (a INT NOT NULL);
INSERT INTO twin FROM other.twin;
CREATE OR REPLACE TABLE twin (a INT NOT NULL);
USE other;
CREATE TABLE t (z INT);
CREATE INDEX by_z ON t (z);
INSERT INTO t SELECT a FROM main.t;
UPDATE copy SET p = z FROM t WHERE z = q * 2;
DROP INDEX by_z;
USE main;
-- error
DROP SCHEMA other;
BEGIN;
DROP SCHEMA other CASCADE;
CREATE SCHEMA other;
CREATE TABLE other.t (y INT);
INSERT INTO other.t VALUES (1);
ROLLBACK;
SELECT * FROM other.t;
DROP SCHEMA other CASCADE;
DROP SCHEMA IF EXISTS other;
-- error
DROP SCHEMA main CASCADE;
