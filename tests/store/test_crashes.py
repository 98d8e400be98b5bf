"""kill -9 during writes, compaction and rebalancing. WATTDB_CRASH_ROUNDS makes the run longer."""

import os
import random
import signal
import threading
import time
from contextlib import suppress

import pytest
from adbc_driver_manager import Error as DriverError

from tests.cluster.processes import eventually
from tests.store.rig import Rig, run
from wattdb_common.errors import WattError

ROUNDS = int(os.environ.get("WATTDB_CRASH_ROUNDS", "3"))
SEED = int(os.environ.get("WATTDB_CRASH_SEED", "1"))
TABLES = {"spread": "WITH (shard_by = 'n', copies = 1)", "whole": ""}
VICTIMS = ["a node", "the master", "everything"]
FAILURES = (WattError, DriverError, OSError)


class Writer:
    """Each transaction adds, changes or deletes one batch of rows, alike in both tables."""

    def __init__(self, number):
        self.acknowledged = 0
        self.batches = {}
        """The states that each may be in: its rows and their value, or None if it is absent."""
        self._rng = random.Random(f"{SEED} {number}")
        self._next_batch = number * 10**6

    def write(self, connection, stop):
        with suppress(*FAILURES), connection:
            while not stop.is_set():
                with suppress(WattError):
                    self._write_one(connection, stop)

    def _write_one(self, connection, stop):
        rng = self._rng
        known = [
            batch
            for batch, states in self.batches.items()
            if len(states) == 1 and None not in states
        ]
        if known and rng.random() < (0.9 if len(known) > 40 else 0.5):
            batch = rng.choice(known)
            [(rows, value)] = self.batches[batch]
            state, sql = rng.choice(
                [
                    (None, f"DELETE FROM {{}} WHERE batch = {batch}"),
                    ((rows, value + 1), f"UPDATE {{}} SET value = value + 1 WHERE batch = {batch}"),
                ]
            )
        else:
            batch = self._next_batch = self._next_batch + 1
            state = (rng.choice([1, 1, 3, 60, 500, 20_000]), 0)
            sql = f"INSERT INTO {{}} SELECT {batch}, range, 0 FROM range({state[0]})"
        try:
            for statement in ("BEGIN", *map(sql.format, TABLES)):
                run(connection, statement)
            self.batches.setdefault(batch, {None}).add(state)
            run(connection, "COMMIT")
        except WattError:
            stop.wait(0.05)
            run(connection, "ROLLBACK")
        else:
            self.batches[batch] = {state}
            self.acknowledged += 1


def check(rig, writers):
    with rig.connect() as connection:
        run(connection, "BEGIN")
        summary = "SELECT batch, count(*), count(DISTINCT n), min(value), max(value) FROM {}"
        summary += " GROUP BY ALL ORDER BY ALL"
        spread, whole = (run(connection, summary.format(table)) for table in TABLES)
    assert spread == whole
    assert all(rows == distinct and least == most for _, rows, distinct, least, most in whole)
    found = {batch: (rows, value) for batch, rows, _, value, _ in whole}
    for writer in writers:
        for batch, states in writer.batches.items():
            assert found.get(batch) in states, batch
            writer.batches[batch] = {found.pop(batch, None)}
    assert not found


def crash(rig, victim, rng):
    pids = rig.cluster.pids()
    if victim == "a node":
        os.kill(pids[rng.choice(sorted(pids.keys() - {"master"}))], signal.SIGKILL)
    elif victim == "the master":
        rig.cluster.restart_master()
    else:
        for pid in sorted(pids.values(), key=lambda pid: pid == pids["master"]):
            os.kill(pid, signal.SIGKILL)


@pytest.mark.timeout(120 + 30 * ROUNDS)
def test_no_acknowledged_write_is_lost_and_none_is_half_applied(tmp_path):
    rng = random.Random(SEED)
    writers = [Writer(number) for number in range(2)]
    with Rig(tmp_path, storage=3) as rig:
        for table, options in TABLES.items():
            rig.sql(f"CREATE TABLE {table} (batch INTEGER, n INTEGER, value INTEGER) {options}")
        for number in range(ROUNDS):
            # Another number of copies has other shards, so segments are split, moved and merged.
            rig.sql(f"ALTER TABLE spread SET (copies = {number % 2 + 1})")
            before, stop = sum(writer.acknowledged for writer in writers), threading.Event()
            threads = [
                threading.Thread(target=w.write, args=[rig.connect(), stop]) for w in writers
            ]
            for thread in threads:
                thread.start()
            try:
                eventually(lambda before=before: sum(w.acknowledged for w in writers) > before)
                time.sleep(rng.uniform(0, 1.5))
                victim = VICTIMS[number % len(VICTIMS)]
                crash(rig, victim, rng)
                time.sleep(0.2)
            finally:
                stop.set()
                for thread in threads:
                    thread.join()
            if victim == "everything":
                rig.restart()
            else:
                rig.reconnect()
            check(rig, writers)
    print(f"{ROUNDS} rounds, {sum(writer.acknowledged for writer in writers)} commits")
