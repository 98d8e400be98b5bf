"""Replays arrivals on the live cluster, and records what it does.

The loop is open: a query is sent at its time whether or not earlier ones have been answered.
"""

import time
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from wattdb_bench.energy.loads import Arrival
from wattdb_bench.energy.rig import Rig
from wattdb_bench.progress import Update
from wattdb_common.errors import LimitError

SAMPLE_S = 0.5


@dataclass(frozen=True)
class Sample:
    """The master, the switch and the nodes in use, at one moment. Totals are running ones."""

    second: float
    watts: float
    joules: float
    measured_joules: float
    """The part of them that meters saw."""
    wakes: int
    states: list[str]
    node_cpu_s: float


@dataclass(frozen=True)
class Request:
    query: str
    second: float
    latency_s: float | None
    """From its arrival to its last row. None if it was refused, or the run ended first."""


@dataclass(frozen=True)
class Recording:
    samples: list[Sample]
    requests: list[Request]


def take_sample(rig: Rig, nodes: int, started_at: float) -> Sample:
    rows = {row["name"]: row for row in rig.testbed.admin.nodes()}
    used = [rows[node.name] for node in (rig.shape.master, *rig.shape.nodes[:nodes])]
    return Sample(
        second=time.monotonic() - started_at,
        watts=sum(row["watts"] for row in used),
        joules=sum(row["joules"] for row in used),
        measured_joules=sum(row["measured_joules"] for row in used),
        wakes=sum(row["wakes"] for row in used),
        states=[row["state"] for row in used[1:]],
        node_cpu_s=sum(row["cpu_s"] for row in used[1:]),
    )


def energy_source(stretches: Iterable[tuple[Sample, Sample]]) -> str:
    """Where the joules between each pair of samples come from."""
    joules = measured = 0.0
    for first, last in stretches:
        joules += last.joules - first.joules
        measured += last.measured_joules - first.measured_joules
    percent = round(100 * measured / joules)
    named = {0: "modelled", 100: "measured"}
    return named.get(percent, f"{percent}% measured and {100 - percent}% modelled")


def replay(
    rig: Rig, nodes: int, arrivals: Sequence[Arrival], seconds: float, update: Update
) -> Recording:
    """Run for exactly `seconds`, so that every policy is charged for the same time."""
    due = deque(arrivals)
    sent: list[Future[float]] = []
    open_queries: list[Future[float]] = []
    samples: list[Sample] = []
    with rig.clients() as clients:
        started_at = time.monotonic()
        sample_s = 0.0
        while not samples or samples[-1].second < seconds:
            sending = bool(due) and due[0].second < sample_s
            next_s = due[0].second if sending else sample_s
            time.sleep(max(0.0, started_at + next_s - time.monotonic()))
            if sending:
                sent.append(clients.send(due.popleft().query))
                open_queries.append(sent[-1])
                continue
            samples.append(sample := take_sample(rig, nodes, started_at))
            sample_s = min(sample.second + SAMPLE_S, seconds)
            open_queries = [future for future in open_queries if not _ended(future)]
            update(
                sample.second / seconds,
                f"{sample.states.count('awake')} of {nodes} nodes awake, {sample.watts:.0f} W, "
                f"{len(open_queries)} queries open",
            )
        answered_at = [f.result() if _ended(f) and not f.exception() else None for f in sent]
    # On a machine that stalls, the run can end before they are sent.
    answered_at += [None] * len(due)
    requests = [
        Request(arrival.query.name, arrival.second, at and at - started_at - arrival.second)
        for arrival, at in zip(arrivals, answered_at, strict=True)
    ]
    return Recording(samples, requests)


def _ended(future: Future[float]) -> bool:
    """An overloaded cluster may refuse a query. Any other failure ends the benchmark."""
    if not future.done():
        return False
    if not isinstance(future.exception(), LimitError):
        future.result()
    return True
