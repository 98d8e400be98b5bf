"""Samples, cached plans and cached results may save time, and never change an answer."""

import pytest


@pytest.fixture
def numbers(twins):
    twins.run(
        "CREATE TABLE t (id INTEGER, n INTEGER, word VARCHAR) WITH (shard_by = 'id')",
        "INSERT INTO t SELECT i, 1, 'a' FROM range(1000) t(i)",
    )
    return twins


def was_cached(twins, sql):
    twins.ask(sql)
    latest = "SELECT arg_max(cached, id) FROM sys.queries WHERE sql = ?"
    return twins.rows(latest, [sql]) == [(True,)]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM t WHERE n > 3",
        "SELECT count(*), count(n), min(n), max(n), max(id) FROM t",
        "SELECT id FROM t WHERE n IS NULL OR word <> 'a'",
        "SELECT n, word, sum(id) FROM t GROUP BY ALL",
        "SELECT n * 1000000::BIGINT + id FROM t ORDER BY n DESC, id LIMIT 3",
        "SELECT count(*) FROM t a JOIN t b ON a.n = b.id",
        "SELECT count(*) FROM (SELECT DISTINCT id FROM t)",
        "SELECT n IN (SELECT n FROM t WHERE id > 5000), count(*) FROM t GROUP BY ALL",
        "SELECT id FROM t ORDER BY id LIMIT 2 OFFSET 1100",
    ],
)
def test_a_sample_that_misrepresents_its_table_changes_no_answer(numbers, sql):
    numbers.check(sql)
    numbers.run(
        """INSERT INTO t SELECT i * 100000 % 7000000, nullif(i % 9 * 70000, 0), repeat('z', i)
        FROM range(300) t(i)"""
    )
    numbers.check(sql)


@pytest.mark.parametrize(
    "declared", ["id INT", "id INT PRIMARY KEY", "id INT CHECK (coalesce(id, n) IS NOT NULL)"]
)
def test_nulls_that_came_after_the_sample_count(twins, declared):
    twins.run(
        f"CREATE TABLE late ({declared}, k INT, n INT)",
        "INSERT INTO late SELECT i, i % 3, i % 7 FROM range(1000) t(i)",
        "INSERT INTO late VALUES (-1, 1, NULL), (-2, NULL, 1)",
    )
    for test in ["a.k = b.k AND a.n <> b.n", "a.n IS NOT DISTINCT FROM b.n"]:
        twins.check(f"SELECT id, EXISTS (FROM late b WHERE {test}) FROM late a")
        twins.check(f"SELECT id FROM late a WHERE EXISTS (FROM late b WHERE {test})")
        twins.check(f"SELECT id FROM late a WHERE NOT EXISTS (FROM late b WHERE {test})")
    twins.check("SELECT id FROM late WHERE id NOT IN (SELECT n FROM late)")


def test_a_plan_follows_its_constants(numbers):
    for low, word in [(5, "a"), (990, "a"), (-3, "b''c"), (7, "a")]:
        numbers.check(f"SELECT id + {low}, '{word}' FROM t WHERE id >= {low} AND word = '{word}'")
        numbers.check(f"SELECT n FROM t WHERE id = {low}")
        numbers.check(f"SELECT id FROM t ORDER BY id LIMIT {abs(low)}", ordered=True)


def test_a_plan_follows_its_tables_definition(numbers):
    for change in [
        "ALTER TABLE t ADD COLUMN extra INTEGER DEFAULT 7",
        "ALTER TABLE t RENAME n TO m",
        "CREATE OR REPLACE TABLE t AS SELECT 'x' AS id",
        "DROP TABLE t; CREATE VIEW t AS SELECT 5 AS id",
    ]:
        numbers.check("FROM t")
        numbers.run(change)
    numbers.check("FROM t")


def test_a_result_is_cached_until_its_table_changes(numbers):
    numbers.run("SET result_cache = true", "CREATE TABLE other (a INTEGER)")
    sql = "SELECT sum(id) FROM t"
    assert [was_cached(numbers, sql) for _ in range(2)] == [False, True]
    numbers.run("INSERT INTO other VALUES (1)")
    assert was_cached(numbers, sql)
    for change in ["INSERT INTO t VALUES (9, 9, '')", "DELETE FROM t WHERE id = 5", "TRUNCATE t"]:
        numbers.run("BEGIN", change)
        numbers.check(sql)
        numbers.run("ROLLBACK")
        numbers.check(sql)
        numbers.run(change)
        numbers.check(sql)
    numbers.run("SET result_cache = false")
    assert not was_cached(numbers, sql)


@pytest.mark.parametrize("value", ["now()", "current_timestamp", "random()", "uuid()"])
def test_what_changes_by_itself_is_never_cached(numbers, value):
    numbers.run("SET result_cache = true", f"CREATE VIEW v AS SELECT max({value}) AS x FROM t")
    assert numbers.rows("FROM v") != numbers.rows("FROM v")
