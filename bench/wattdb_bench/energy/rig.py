"""A loaded cluster that is ready for a series of runs, each from a known state."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Literal

import pyarrow as pa

from wattdb_bench.energy.clients import Clients
from wattdb_bench.energy.workloads import Workload, draw_workload
from wattdb_bench.progress import step
from wattdb_bench.testbed import (
    ClusterShape,
    LocalOptions,
    Node,
    Testbed,
    open_testbed,
    scratch_directory,
)
from wattdb_bench.tpch.data import table_files
from wattdb_bench.tpch.layouts import Layout
from wattdb_bench.tpch.queries import Query
from wattdb_bench.tpch.systems import DuckClient, open_parquet
from wattdb_common.errors import InvalidError, UnavailableError
from wattdb_common.machine import usable_cores
from wattdb_common.profiles import Profile, load_profile

_SETTLE_S_MAX = 300


@dataclass(frozen=True)
class Setup:
    """A policy, and how many of the nodes it has. The others sleep, and are not counted."""

    policy: str
    nodes: int


@dataclass(frozen=True)
class Rig:
    testbed: Testbed
    shape: ClusterShape
    answers: dict[Query, pa.Table]
    """The queries that loads are dealt from, with DuckDB's answers."""

    def profiles(self) -> dict[str, Profile]:
        """By the names that the nodes give. A profile from a file is known for a local cluster."""
        if self.shape.local:
            return {self.shape.master.profile: load_profile(self.shape.local.profile)}
        machines = self.shape.master, *self.shape.nodes
        return {machine.profile: load_profile(machine.profile) for machine in machines}

    def clients(self, placement: str = "auto") -> Clients:
        return Clients(self.testbed, self.answers, placement)

    def reset(self, setup: Setup, latency_target_s: float | None = None) -> None:
        """Start the policy afresh, with no more nodes awake than it keeps for no load at all."""
        used = self.shape.nodes[: setup.nodes]
        awake = used if setup.policy == "static" else []
        self._pin(awake, "awake")
        self._pin([node for node in self.shape.nodes if node not in awake], "asleep")
        self._settle()
        self.testbed.admin.configure(policy=setup.policy, latency_target_s=latency_target_s)
        self._pin(used, "auto")
        self._settle()

    def _pin(self, nodes: Sequence[Node], pin: Literal["awake", "asleep", "auto"]) -> None:
        for node in nodes:
            self.testbed.admin.pin(node.name, pin, wait=False)

    def _settle(self) -> None:
        deadline = time.monotonic() + _SETTLE_S_MAX
        while unsettled := [
            row
            for row in self.testbed.admin.nodes()
            if row["state"] not in (("awake", "asleep") if row["pin"] == "auto" else (row["pin"],))
        ]:
            if time.monotonic() > deadline:
                raise UnavailableError("{name} is still {state}: {reason}".format(**unsettled[0]))
            time.sleep(0.1)


@contextmanager
def open_rig(
    cluster: LocalOptions | str, workload: Workload, scale: float, parameter_sets: int, seed: int
) -> Iterator[Rig]:
    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_directory())
        files = table_files(scale)
        if isinstance(cluster, LocalOptions):
            # Paced nodes would take several times as long to load.
            with open_testbed(replace(cluster, pace_cores=None), scratch) as unpaced:
                unpaced.load(files, Layout.COLOCATED, copies=None)
        testbed = stack.enter_context(open_testbed(cluster, scratch))
        if not isinstance(cluster, LocalOptions):
            stack.enter_context(_restoring_controls(testbed))
            testbed.load(files, Layout.COLOCATED, copies=testbed.shape().count("storage"))
        random = Random(seed)
        queries = [
            query for _ in range(parameter_sets) for query in draw_workload(workload, scale, random)
        ]
        yield Rig(testbed, testbed.shape(), _answer(queries, files))


def check_sizes(sizes: Sequence[int], cluster: LocalOptions | str) -> int:
    """Refuse sizes that the cluster does not have, before any work. Returns its own size."""
    if isinstance(cluster, LocalOptions):
        nodes = cluster.storage + cluster.processing
    else:
        nodes = len(Testbed(cluster, "main").shape().nodes)
    for size in sizes:
        if not 1 <= size <= nodes:
            raise InvalidError(f"cannot use {size} nodes: the cluster has {nodes}")
    return nodes


def _answer(queries: Sequence[Query], files: dict[str, Path]) -> dict[Query, pa.Table]:
    with step("Asking DuckDB for the right answers"), open_parquet(files, usable_cores()) as oracle:
        return {query: DuckClient(oracle).fetch(query.sql) for query in queries}


@contextmanager
def _restoring_controls(testbed: Testbed) -> Iterator[None]:
    admin = testbed.admin
    pins = {row["name"]: row["pin"] for row in admin.nodes() if row["role"] != "master"}
    config = admin.configure()
    try:
        yield
    finally:
        admin.configure(**config)
        for name, pin in pins.items():
            admin.pin(name, pin, wait=False)
