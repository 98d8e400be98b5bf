"""Transactions that overlap: only changes to the same row or key conflict."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

import pytest

from tests.writes.client import Client
from wattdb_common.errors import ConflictError, ConstraintError, WattError

TRANSFERS = int(os.environ.get("WATTDB_TRANSFERS", "10"))
WRITERS = 4


@pytest.fixture
def other(cluster, client):
    with Client(cluster.url) as other:
        yield other


def _open_accounts(client, count):
    client.count("CREATE TABLE accounts (id INT PRIMARY KEY, cents INT) WITH (copies = 1)")
    client.count(f"INSERT INTO accounts SELECT range, 1000 FROM range({count})")


def _transfer(client, source, destination, cents):
    client.count("BEGIN")
    try:
        client.count(f"UPDATE accounts SET cents = cents - {cents} WHERE id = {source}")
        client.count(f"UPDATE accounts SET cents = cents + {cents} WHERE id = {destination}")
        client.count("COMMIT")
    except ConflictError:
        with suppress(WattError):
            client.count("ROLLBACK")
        return False
    return True


def _transfer_while_reading(cluster, client, accounts_of):
    """Returns every transfer tried, with whether it was committed."""

    def write(writer):
        chance = random.Random(writer)
        with Client(cluster.url) as own:
            pairs = (chance.sample(accounts_of(writer), 2) for _ in range(TRANSFERS))
            transfers = [(*pair, chance.randint(1, 50)) for pair in pairs]
            return [(transfer, _transfer(own, *transfer)) for transfer in transfers]

    with ThreadPoolExecutor(WRITERS) as pool:
        writing = [pool.submit(write, writer) for writer in range(WRITERS)]
        while not all(each.done() for each in writing):
            assert client.all("SELECT count(*), sum(cents) FROM accounts") == [(200, 200_000)]
    tried = [transfer for each in writing for transfer in each.result()]

    expected = dict.fromkeys(range(200), 1000)
    for (source, destination, cents), committed in tried:
        expected[source] -= cents * committed
        expected[destination] += cents * committed
    assert dict(client.all("FROM accounts")) == expected
    return tried


def test_transfers_among_few_accounts_keep_the_total_in_every_snapshot(cluster, client):
    _open_accounts(client, 200)
    tried = _transfer_while_reading(cluster, client, lambda _: range(6))
    assert any(committed for _, committed in tried)


def test_transfers_on_different_accounts_never_conflict(cluster, client):
    _open_accounts(client, 200)
    tried = _transfer_while_reading(cluster, client, lambda writer: range(writer, 20, WRITERS))
    assert all(committed for _, committed in tried)


def _race(cluster, statements):
    """Every writer runs each statement at the same moment. Returns how many runs succeeded."""
    start = Barrier(WRITERS, timeout=60)

    def write(_):
        succeeded = 0
        with Client(cluster.url) as own:
            for sql in statements:
                start.wait()
                with suppress(ConstraintError):
                    succeeded += own.count(sql)
        return succeeded

    with ThreadPoolExecutor(WRITERS) as pool:
        return sum(pool.map(write, range(WRITERS)))


def test_concurrent_inserts_of_one_key_leave_one_row(cluster, client):
    client.count("CREATE TABLE t (id INT PRIMARY KEY, n INT) WITH (shard_by = 'n', copies = 1)")
    inserts = [f"INSERT INTO t VALUES ({key}, random() * 1000)" for key in range(TRANSFERS)]
    assert _race(cluster, inserts) == TRANSFERS
    assert client.all("SELECT id FROM t ORDER BY id") == [(key,) for key in range(TRANSFERS)]


def test_concurrent_upserts_lose_no_count(cluster, client):
    client.count("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    upsert = "INSERT INTO t VALUES ({}, 1) ON CONFLICT DO UPDATE SET n = n + 1"
    _race(cluster, [upsert.format(key) for key in (1, 1, 2)])
    assert client.all("FROM t ORDER BY id") == [(1, 2 * WRITERS), (2, WRITERS)]


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        (["INSERT INTO t VALUES (-1, 0)"], "INSERT INTO t VALUES (-1, 1)"),
        (
            ["INSERT INTO t VALUES (-1, 0)", "INSERT INTO t VALUES (-2, 0)"],
            "UPDATE t SET id = -1 WHERE id = 5",
        ),
        (["INSERT INTO t SELECT -range, 0 FROM range(1, 900)"], "INSERT INTO t VALUES (-7, 1)"),
        (
            ["INSERT INTO t VALUES (-1, 0)", "ALTER TABLE t RENAME id TO key"],
            "INSERT INTO t VALUES (-1, 1)",
        ),
        (
            [
                "INSERT INTO t SELECT -range, 0 FROM range(1, 600)",
                "UPDATE t SET n = 1 WHERE id = -7",
            ],
            "INSERT INTO t VALUES (-7, 1)",
        ),
        (["UPDATE t SET n = 0 WHERE id = 5"], "DELETE FROM t WHERE id = 5"),
        (["INSERT INTO t VALUES (-1, 7)"], "CREATE UNIQUE INDEX i ON t (n)"),
        (["CREATE UNIQUE INDEX i ON t (n)"], "INSERT INTO t VALUES (-1, 7)"),
        (["ALTER TABLE t ALTER n SET NOT NULL"], "INSERT INTO t VALUES (-1, NULL)"),
        (["ALTER TABLE t ALTER n TYPE DOUBLE"], "INSERT INTO t VALUES (-1, 1)"),
        (["ALTER TABLE t SET (shard_by = 'n')"], "DELETE FROM t WHERE id = 5"),
        (["INSERT INTO t VALUES (-1, 1)"], "ALTER TABLE t ALTER n TYPE DOUBLE"),
        (["CREATE TABLE u (a INT)"], "CREATE VIEW u AS SELECT 1"),
        (["CREATE TABLE s.u (a INT)"], "DROP SCHEMA s"),
        (["DROP SCHEMA s"], "CREATE TABLE s.u (a INT)"),
        (["CREATE INDEX i ON t (n)"], "CREATE INDEX i ON spare (a)"),
    ],
)
def test_the_later_commit_fails_and_changes_nothing(client, other, mine, theirs):
    client.count("CREATE SCHEMA s")
    client.count("CREATE TABLE spare (a INT)")
    client.count("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    client.count("INSERT INTO t SELECT range, range FROM range(2000)")
    for sql in "BEGIN", *mine:
        client.count(sql)
    other.count(theirs)
    before = other.all("FROM t ORDER BY id")
    with pytest.raises(ConflictError):
        client.count("COMMIT")
    assert other.all("FROM t ORDER BY id") == before


def test_a_transaction_reads_its_snapshot_and_its_own_writes(client, other):
    client.count("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    client.count("INSERT INTO t VALUES (1, 0), (2, 0)")
    client.count("BEGIN")
    client.count("UPDATE t SET n = 1 WHERE id = 1")
    client.count("INSERT INTO t VALUES (3, 1)")
    other.count("UPDATE t SET n = 2 WHERE id = 2")
    other.count("INSERT INTO t VALUES (4, 2)")
    assert client.all("FROM t ORDER BY id") == [(1, 1), (2, 0), (3, 1)]
    assert other.all("FROM t ORDER BY id") == [(1, 0), (2, 2), (4, 2)]
    client.count("COMMIT")
    assert other.all("FROM t ORDER BY id") == [(1, 1), (2, 2), (3, 1), (4, 2)]
