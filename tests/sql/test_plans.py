"""What EXPLAIN shows for tables that are large enough for cost to decide."""

import re

import pytest

from tests.sql.oracle import Twins
from wattdb.connection import plain_errors
from wattdb_common.errors import InvalidError


@pytest.fixture(scope="module")
def large(cluster):
    made = Twins(cluster.url, "large")
    made.run(
        """CREATE TABLE visit WITH (shard_by = 'id') AS SELECT i AS id, i * 7 % 900000 AS page,
            i % 50 AS land FROM range(900000) t(i)""",
        "CREATE TABLE click WITH (shard_by = 'id') AS SELECT i::INTEGER id FROM range(900000) t(i)",
        "CREATE TABLE land WITH (shard_by = 'id') AS SELECT i AS id, i % 5 z FROM range(99) t(i)",
        """CREATE TABLE text WITH (replicated = true) AS
            SELECT md5(i::VARCHAR) AS body FROM range(400000) t(i)""",
    )
    yield made
    made.close()


def exchanges(plan):
    return sorted(re.findall(r": (gather|merge|broadcast|repartition)\b.*, because \w", plan))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT count(*) FROM visit JOIN click USING (id)", ["gather"]),
        ("SELECT count(*) FROM visit JOIN click ON page = click.id", ["gather", "repartition"]),
        ("SELECT sum(z) FROM visit JOIN land ON land = land.id", ["broadcast", "gather"]),
        ("SELECT land, avg(page) FROM visit GROUP BY land", ["gather"]),
        ("SELECT id FROM visit ORDER BY page LIMIT 3", ["gather"]),
        ("SELECT id FROM visit ORDER BY page", ["merge"]),
        (
            "SELECT sum(n) FROM (SELECT rank() OVER (PARTITION BY land ORDER BY id) n FROM visit)",
            ["gather", "repartition"],
        ),
    ],
)
def test_the_cheapest_exchange_is_picked(large, sql, expected):
    large.run("SET placement = 'storage'")
    assert exchanges(large.plan(sql)) == expected


@pytest.mark.parametrize("key", ["id % 100", "left(tag, 1)", "seen::DATE", "unnest([id % 3, 7])"])
def test_groups_of_a_computed_key_are_formed_before_rows_are_shipped(twins, key):
    twins.run(
        """CREATE TABLE event WITH (shard_by = 'id') AS SELECT i AS id, md5(i::VARCHAR) AS tag,
        TIMESTAMP '2026-01-01' + to_seconds(i) AS seen FROM range(100000) t(i)"""
    )
    plan = twins.plan(f"SELECT k, sum(id) FROM (SELECT {key} AS k, id FROM event) GROUP BY k")
    assert "partial aggregates are combined" in plan


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT id, page FROM visit WHERE land = 7", []),
        ("SELECT page FROM visit JOIN click USING (id) WHERE land = 7", []),
        ("SELECT page FROM visit JOIN click ON page = click.id", ["gather", "repartition"]),
    ],
)
def test_the_master_gathers_a_result_that_needs_no_other_exchange(large, sql, expected):
    large.run("SET placement = 'storage'")
    plan = large.plan(sql)
    assert exchanges(plan) == expected
    assert ("the result, which the master gathers" in plan) == (not expected)


@pytest.mark.parametrize("failing_id", range(4))
def test_an_error_on_any_node_ends_a_result_that_the_master_gathers(large, failing_id):
    with pytest.raises(InvalidError, match="no such page"), plain_errors():
        large.ask(f"SELECT if(id = {failing_id}, error('no such page'), page) FROM visit")


def test_a_small_side_filters_a_large_one_before_it_moves(large):
    sql = "SELECT count(*) FROM land LEFT JOIN visit ON page = land.id * 9999"
    assert "the small side filters the large side" in large.plan(sql)
    large.check(sql)


def test_a_look_up_reads_one_shard_on_one_node(large):
    plan = large.plan("SELECT page FROM visit WHERE id = 77")
    assert exchanges(plan) == []
    assert "Scan large.visit(id, page), 1 of 3 segments" in plan


def test_a_range_outside_a_segment_skips_it(large):
    assert "0 of 3 segments" in large.plan("SELECT id FROM visit WHERE page < -5")


def test_a_query_on_replicated_tables_alone_is_shared(large):
    sql = "SELECT count(*) FROM text WHERE body LIKE '%a%b%c%'"
    assert "storage-1, storage-2, storage-3" in large.plan(sql)
    large.check(sql)


def test_heavy_operators_go_to_processing_nodes_and_light_ones_do_not(large):
    large.run("SET placement = 'auto'")
    heavy = "SELECT max(regexp_replace(body, '(.)(.)', '\\2\\1', 'g')) FROM text"
    assert "processing-1" in large.plan(heavy)
    assert "processing" not in large.plan("SELECT land, count(*) FROM visit GROUP BY land")


def test_generated_rows_stay_on_the_master_unless_processing_nodes_are_asked_for(large):
    sql = "SELECT sum(n) FROM (SELECT i % 7 AS n FROM range(1000) t(i) ORDER BY n)"
    large.run("SET placement = 'processing'")
    assert "processing-" in large.plan(sql)
    large.check(sql)
    large.run("SET placement = 'auto'")
    assert "Runs on the master" in large.plan(sql)


def test_analyze_gives_each_stages_figures_and_a_bottleneck(large):
    ((_, text),) = large.rows("EXPLAIN ANALYZE SELECT land, count(*) FROM visit GROUP BY land")
    stages = re.findall(r"\* (storage-\d): .* ([\d,]+) rows, .* shipped, .* spilled, .* J", text)
    assert sorted(stages) == [(f"storage-{n}", "50") for n in (1, 1, 2, 3)]
    assert "buffer hits" in text
    assert text.splitlines()[-1].startswith("Bottleneck: ")


def test_joins_are_ordered_by_the_sizes_of_tables_and_not_of_their_samples(twins):
    twins.run(
        "CREATE TABLE visit AS SELECT i AS v, i % 20000 AS v_page FROM range(600000) t(i)",
        "CREATE TABLE edit AS SELECT i AS e, i % 20000 AS e_page FROM range(600000) t(i)",
        "CREATE TABLE flagged AS SELECT i * 7 AS f FROM range(20000) t(i)",
    )
    sql = """SELECT count(*), sum(v + e) FROM visit, edit, flagged
        WHERE v_page = e_page AND v = f AND e % 5 = 0 AND f > e"""
    sizes = [int(n.replace(",", "")) for n in re.findall(r"~([\d,]+) rows", twins.plan(sql))]
    assert max(sizes) <= 600_000
    twins.check_on_any_plan(sql)
