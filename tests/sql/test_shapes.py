"""Kinds of query that are easily answered wrongly once a table is sharded."""

import pytest

UNORDERED = {
    "kept replicated side": "SELECT town, sale.id FROM store LEFT JOIN sale ON store = store.id",
    "full join with a replicated side": """SELECT town, count(units) FROM sale
        FULL JOIN store ON store.id = sale.id GROUP BY ALL""",
    "replicated anti join": "FROM store WHERE NOT EXISTS (FROM sale WHERE store = store.id)",
    "key filled with nulls": """SELECT sale_id, count(*) FROM sale LEFT JOIN refund ON sale_id = id
        GROUP BY ALL""",
    "key nulled by a rollup": """SELECT id, count(*) FROM (SELECT id FROM sale GROUP BY ROLLUP (id,
        shelf)) GROUP BY id""",
    "one null in not in": "SELECT id FROM sale WHERE id NOT IN (SELECT sale_id FROM refund)",
    "unknown mark": "SELECT id, id IN (SELECT sale_id FROM refund WHERE amount > shelf) FROM sale",
    "keys of two widths": "SELECT count(*), sum(amount) FROM sale JOIN refund ON sale_id = id",
    "keys of two families": "SELECT id, amount FROM sale JOIN refund ON amount = id",
    "negative key": "FROM refund WHERE sale_id IN (-6, -147, 5)",
    "split aggregates": """SELECT count(DISTINCT shelf), avg(units::DECIMAL(5, 1) * 0.7), avg(wait),
        sum(id), median(units), corr(id, units), arg_max(shelf, id), mode(id < 0) FROM sale""",
    "variance far from zero": "SELECT round(var_samp(7e9 + units), 2) FROM sale",
    "aggregates of nothing": "SELECT count(*), sum(units), avg(id) FROM sale WHERE units > 99",
    "rollup of nothing": "SELECT count(*) FROM sale WHERE units > 99 GROUP BY ROLLUP (shelf)",
    "distinct count under a rollup": """SELECT shelf, count(DISTINCT id % 7), count(DISTINCT id)
        FROM sale GROUP BY ROLLUP (shelf)""",
    "distinct over groups": "SELECT DISTINCT count(*) FROM sale GROUP BY id",
    "aggregate before a join": """SELECT town, count(units), sum(units), min(id + 0 * shelf)
        FROM (SELECT id AS store, town FROM store) LEFT JOIN sale USING (store) GROUP BY town""",
    "window off the key": "FROM sale QUALIFY rank() OVER (PARTITION BY shelf ORDER BY id) = 2",
    "window that nothing reads": """SELECT count(*) FROM (
        SELECT total > ANY (SELECT id FROM store WHERE id IS NOT DISTINCT FROM own) FROM (
            SELECT id AS own, sum(units) OVER (PARTITION BY units ORDER BY id) AS total FROM sale
        ))""",
    "window over all": "SELECT row_number() OVER () FROM sale",
    "intersect": "SELECT shelf FROM sale WHERE units = 3 INTERSECT SELECT store FROM sale",
    "except all": "SELECT shelf FROM sale EXCEPT ALL SELECT id FROM store",
    "constant side": "SELECT id FROM store UNION ALL SELECT id FROM sale UNION ALL VALUES (1)",
    "as-of join": """SELECT id, amount FROM sale ASOF LEFT JOIN refund ON id >= sale_id""",
    "lateral join": """SELECT town, id FROM store s, LATERAL (SELECT id FROM sale WHERE store = s.id
        ORDER BY id LIMIT 2) t(id2), LATERAL (SELECT id2 AS n)""",
    "positional join": """SELECT * FROM (SELECT id FROM sale ORDER BY id)
        POSITIONAL JOIN (SELECT town FROM store ORDER BY id)""",
    "recursive cte": """WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT id + 1 FROM up
        JOIN sale ON id = n WHERE n < 6) FROM up""",
    "cte read twice": "FROM busy a JOIN busy b ON a.units < b.units",
    "list in a subquery's order": "SELECT list(id) FROM (SELECT id FROM sale ORDER BY id DESC)",
    "pivot": "PIVOT (SELECT store, id, units FROM sale WHERE id % 90 = 0) ON id USING max(units)",
    "pivot of a cte on two columns": """WITH s AS (SELECT store, size, shelf % 2 AS odd FROM sale)
        PIVOT s ON size, store USING count(*)""",
    "pivot on a subquery's values": """PIVOT (SELECT shelf, store FROM sale)
        ON store IN (SELECT id FROM store WHERE id < 3 ORDER BY id DESC)""",
    "unpivot": "UNPIVOT (SELECT id, shelf, units FROM sale) ON shelf, units",
    "shadowed column": "SELECT DISTINCT ON (s.id) shelf AS id FROM sale s WHERE s.id IN (2, 15)",
    "collation in groups": "SELECT count(*) FROM sale GROUP BY clerk",
    "collation in a join": "SELECT count(*) FROM sale JOIN (VALUES ('Ada')) t(n) ON n = clerk",
    "collation in a function": "SELECT DISTINCT lower(greatest(clerk, 'B')) FROM sale",
    "enum order": "SELECT min(size), max(size)::VARCHAR FROM sale",
    "one clock": "SELECT count(DISTINCT now()) FROM sale",
    "one draw for a replicated row": """WITH d AS MATERIALIZED (SELECT id, random() AS x FROM store)
        SELECT count(DISTINCT x) FROM sale JOIN d ON d.id = store""",
    "one draw for a shared row": """WITH d AS (SELECT id, random() AS x FROM sale)
        SELECT count(*) FROM d a JOIN d b USING (id, x)""",
    "one limit for all nodes": """SELECT count(DISTINCT s.id) FROM sale,
        (SELECT id FROM store ORDER BY random() LIMIT 3) s""",
    "one sample for all nodes": "SELECT count(*) FROM (FROM sale USING SAMPLE 10 ROWS)",
    "no columns": "SELECT count(*) FROM sale, store",
    "repeated names": "SELECT id, id, 1, 1 FROM sale",
    "summary": "SELECT column_name, min, max, count FROM (SUMMARIZE refund)",
    "join with the catalog": """SELECT count(*) FROM store JOIN information_schema.columns
        ON ordinal_position = id WHERE table_schema = 'shop' AND table_name = 'sale'""",
}
ORDERED = {
    "offset once": "SELECT id FROM sale ORDER BY id LIMIT 4 OFFSET 9",
    "offset alone": "SELECT id, size FROM sale ORDER BY size DESC, id OFFSET 590",
    "limit after groups": "SELECT shelf, avg(units) a FROM sale GROUP BY 1 ORDER BY a, 1 LIMIT 3",
    "distinct on": "SELECT DISTINCT ON (shelf) shelf, id FROM sale ORDER BY shelf, id DESC LIMIT 5",
    "merged runs": "SELECT id FROM sale ORDER BY clerk, units DESC NULLS FIRST, wait",
    "percent": "SELECT id FROM sale ORDER BY id LIMIT 2%",
    "sorted sides": "(SELECT id FROM sale ORDER BY 1) UNION ALL (SELECT id FROM store ORDER BY 1)",
}


@pytest.mark.parametrize("sql", UNORDERED.values(), ids=UNORDERED)
def test_the_rows_are_duckdbs(shop, sql):
    shop.check_on_any_plan(sql)


@pytest.mark.parametrize("sql", ORDERED.values(), ids=ORDERED)
def test_the_order_is_duckdbs(shop, sql):
    shop.check_on_any_plan(sql, ordered=True)


def test_every_node_holds_part_of_a_sharded_table(shop):
    held = "SELECT DISTINCT node FROM sys.shards WHERE table_name = 'shop.sale' AND rows > 0"
    assert len(shop.rows(held)) == 3


@pytest.mark.parametrize(
    "setting",
    [
        "SET TimeZone = 'Pacific/Chatham'",
        "SET default_null_order = 'nulls_first'",
        "SET default_order = 'desc'",
        "SET integer_division = true",
    ],
)
def test_a_connections_settings_hold_on_every_node(twins, setting):
    twins.run(
        "CREATE TABLE t (id INTEGER, at_ TIMESTAMPTZ) WITH (shard_by = 'id')",
        "INSERT INTO t SELECT nullif(i, 7), to_timestamp(i * 9000) FROM range(200) t(i)",
    )
    sql = "SELECT at_::DATE, sum(id / 4), list(id ORDER BY id) FROM t GROUP BY 1 ORDER BY 1"
    twins.check(sql, ordered=True)
    twins.run(setting)
    twins.check_on_any_plan(sql, ordered=True)
