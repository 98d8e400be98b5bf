"""Statements give the rows, counts, errors and tables that they give in one DuckDB."""

import os
import random
import re
from pathlib import Path

import pytest

from tests.writes.oracle import Oracle, OracleGaveUpError, statements_of
from tests.writes.workload import Workload

SCRIPTS = sorted((Path(__file__).parent / "scripts").glob("*.sql"))
STATEMENTS = int(os.environ.get("WATTDB_MIXED_STATEMENTS", "100"))
SEED = int(os.environ.get("WATTDB_SEED", "1"))
SAFE_PLACEMENTS = [
    "",
    " WITH (replicated = true)",
    " WITH (shard_by = 'id')",
    " WITH (shard_by = 'n', sort_by = 'id', copies = 2)",
]
ONE_COPY = [" WITH (shard_by = 'id', copies = 1)", " WITH (shard_by = 'n', copies = 1)"]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_script(client, script):
    oracle = Oracle(client)
    for sql, is_meant_to_fail in statements_of(script):
        error = oracle.run(sql)
        assert bool(error) == is_meant_to_fail, f"{sql}\n{error}"
    oracle.compare_tables()


def test_the_manual_s_examples(client):
    manual = Path(__file__).parents[2] / "docs" / "changing-data.md"
    for example in re.findall(r"```sql\n(.*?)```", manual.read_text(), re.DOTALL):
        client.count(example)
    assert client.all("FROM rides, cities") == [(1, "OSLO", 5.5, "OSLO")]


@pytest.mark.timeout(180 + STATEMENTS)
@pytest.mark.parametrize("one_copy", [False, True], ids=["a node kept asleep", "one copy"])
def test_mixed_statements_while_nodes_sleep_and_wake(cluster, client, one_copy):
    chance, oracle = random.Random(SEED), Oracle(client)
    workload = Workload(SEED + one_copy, oracle.duck, SAFE_PLACEMENTS + ONE_COPY * one_copy)
    nodes = [node["name"] for node in cluster.admin.nodes() if node["role"] == "storage"]
    oracle.run("CREATE SCHEMA side")
    in_transaction, failures = False, 0
    try:
        for step in range(STATEMENTS):
            if chance.random() < 0.08:
                _shuffle_sleep(cluster.admin, chance, nodes, keep_one_asleep=not one_copy)
            if chance.random() < (0.25 if in_transaction else 0.05):
                oracle.run(chance.choice(["COMMIT", "ROLLBACK"]) if in_transaction else "BEGIN")
                in_transaction = not in_transaction
            sql = workload.statement()
            try:
                failed = oracle.run(sql) is not None
            except OracleGaveUpError:
                failed = True
            failures += failed
            if failed and in_transaction:
                oracle.run("ROLLBACK")
                in_transaction = False
            if step % 50 == 49:
                oracle.compare_tables(f"step {step}")
        if in_transaction:
            oracle.run("COMMIT")
    finally:
        for name in nodes:
            cluster.admin.pin(name, "auto")
    oracle.compare_tables()
    assert failures < STATEMENTS / 2


def _shuffle_sleep(admin, chance, nodes, keep_one_asleep):
    for name in nodes:
        admin.pin(name, "auto")
    chosen = chance.sample(nodes, chance.randint(1, len(nodes)))
    for name in chosen:
        admin.pin(name, chance.choice(["asleep", "asleep", "awake"]))
        admin.pin(name, "auto")
    if keep_one_asleep:
        admin.pin(chosen[0], "asleep")
