"""Reads, writes, sleeps and killed nodes at once. WATTDB_SOAK_S=1800 makes it a real soak."""

import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from statistics import median

import psutil
import pytest

from tests.store.rig import Rig, run
from wattdb_common.errors import WattError

SOAK_S = float(os.environ.get("WATTDB_SOAK_S", "8"))
ROWS = 200_000
NODES = ["storage-1", "storage-2", "storage-3"]
# Long enough for every cache and the history of statements to have filled.
SETTLED_S = 300


def write(connection, rng):
    """Each statement keeps the number of rows and their total."""
    first, count = rng.randrange(ROWS - 4000) // 2 * 2, rng.choice([2, 2, 2, 60, 4000])
    chosen = f"id >= {first} AND id < {first + count}"
    if rng.random() < 0.9:
        run(connection, f"UPDATE t SET amount = amount + 1 - id % 2 * 2 WHERE {chosen}")
    else:
        run(connection, f"CREATE OR REPLACE TABLE extract AS FROM t WHERE {chosen}")


def read(connection, rng):
    key = rng.randrange(ROWS // 2)
    assert run(connection, "SELECT count(*), sum(amount) FROM t") == [(ROWS, 0)]
    pair = f"FROM t WHERE id IN ({2 * key}, {2 * key + 1})"
    assert run(connection, f"SELECT count(*), sum(amount) {pair}") == [(2, 0)]


def disturb(rig, rng):
    """The third node is never killed, so that it can show a leak."""
    with suppress(WattError, KeyError, ProcessLookupError):
        if rng.random() < 0.3:
            rig.kill(rng.choice(NODES[:2]))
        else:
            rig.cluster.admin.pin(rng.choice(NODES), rng.choice(["asleep", "awake", "awake"]))


def holdings(rig, processes):
    found = {}
    for name, process in processes.items():
        found[f"{name} MB"] = process.memory_info().rss / 1e6
        found[f"{name} files"] = process.num_fds()
    found["disk MB"] = 0
    for path in rig.directory.rglob("*"):
        with suppress(FileNotFoundError):
            found["disk MB"] += path.stat().st_size / 1e6 * (path.parent.name != "logs")
    return found


@pytest.mark.timeout(180 + SOAK_S)
def test_answers_stay_right_and_holdings_level(tmp_path):
    rng, stop = random.Random(0), threading.Event()

    def client(work, seed):
        chance, done = random.Random(seed), 0
        with rig.connect() as connection:
            while not stop.wait(0.2):
                work(connection, chance)
                done += 1
        return done

    energy = {"wakes_per_hour": 10_000}
    with Rig(tmp_path, storage=3, energy=energy) as rig, ThreadPoolExecutor() as threads:
        rows = f"SELECT range AS id, 0 AS amount, md5(range::VARCHAR) AS tag FROM range({ROWS})"
        rig.sql(f"CREATE TABLE t WITH (shard_by = 'id', sort_by = 'id') AS {rows}")
        pids = rig.cluster.pids()
        processes = {name: psutil.Process(pids[name]) for name in ("master", NODES[2])}
        clients = [threads.submit(client, work, n) for n, work in enumerate([write, write, read])]
        samples, deadline = [], time.monotonic() + SOAK_S
        try:
            while time.monotonic() < deadline and not any(each.done() for each in clients):
                time.sleep(min(SOAK_S / 8, 5))
                samples.append(holdings(rig, processes))
                disturb(rig, rng)
        finally:
            stop.set()
        print("rounds of each client:", [each.result() for each in clients])
        read(rig.connection, rng)

    third = len(samples) // 3
    for name in samples[0] if SOAK_S / 3 >= SETTLED_S else ():
        middle, last = (
            median(each[name] for each in samples[start : start + third])
            for start in (third, 2 * third)
        )
        print(f"{name}: {middle:.0f} in the middle third, {last:.0f} in the last")
        assert last < 1.1 * middle + 5, name
