"""Generated tables and queries, on the cluster and on one DuckDB.

WATTDB_GENERATED_SEEDS=200 compares 20,000 queries.
"""

import os

import duckdb
import pytest

from tests.sql.generator import Generator

QUERIES_PER_SEED = 100
SEEDS = int(os.environ.get("WATTDB_GENERATED_SEEDS", "2"))


def placed_at_random(twins, random):
    """On little data the cheapest plan is dull, so most plans are picked by chance."""
    seed = random.choice(["DEFAULT", *(random.randrange(10**6) for _ in range(3))])
    placement = random.choice(["auto", "auto", "auto", "processing"])
    twins.run(f"SET debug_plan_seed = {seed}", f"SET placement = '{placement}'")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_generated_queries_agree_with_duckdb(twins, seed, record_property):
    generator = Generator(seed)
    twins.run("SET TimeZone = 'America/Lima'", *generator.set_up())
    compared = whole = 0
    while compared < QUERIES_PER_SEED:
        sql, ordered = generator.query()
        if compared % 4 == 0:
            placed_at_random(twins, generator.random)
        try:
            twins.check(sql, ordered=ordered)
        except duckdb.Error:
            continue
        compared += 1
        whole += "Whole on one node" in twins.plan(sql)
    record_property("whole_on_one_node", whole)
    assert whole < compared / 2
