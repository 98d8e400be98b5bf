"""Times the 22 queries on several systems in turns, so that all meet the same machine noise."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from random import Random
from statistics import median

import pyarrow as pa

from wattdb_bench.progress import step
from wattdb_bench.tpch.answers import WrongAnswerError, find_difference
from wattdb_bench.tpch.queries import QUERY_NUMBERS, Query, draw_queries
from wattdb_bench.tpch.systems import Reader, System

Turn = list[list[Query]]
"""What one system runs before the next has its turn: the queries of each concurrent stream."""


@dataclass(frozen=True)
class Answer:
    query: Query
    rows: pa.Table
    elapsed_s: float


@dataclass(frozen=True)
class Timings:
    """One system's times, the warm-up left out."""

    system: str
    reads: str
    queries_s: dict[str, list[float]] = field(default_factory=dict)
    rounds_s: list[float] = field(default_factory=list)
    """How long all the streams of each round took together."""

    @property
    def round_s(self) -> float:
        return median(self.rounds_s)


def time_rounds(
    systems: Sequence[System[Reader]], scale: float, rounds: int, streams: int, random: Random
) -> list[Timings]:
    """Warm up, then time `rounds` rounds. Every answer must equal that of the first system."""
    timings = [Timings(system.name, system.reads) for system in systems]
    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(streams))
        clients = [
            [stack.enter_context(system.connect()) for _ in range(streams)] for system in systems
        ]
        for round_number in range(rounds + 1):
            title = f"Round {round_number} of {rounds}"
            turns = _draw_turns(scale, streams, random if round_number else None)
            round_s = [0.0] * len(systems)
            with step(title if round_number else "Warming up") as update:
                for done, turn in enumerate(turns):
                    update(done / len(turns), "")
                    answers: list[list[Answer]] = [[] for _ in systems]
                    # Whoever goes first finds the CPU's caches colder, so the order changes.
                    for index in random.sample(range(len(systems)), len(systems)):
                        started_s = time.perf_counter()
                        for stream in pool.map(_run_stream, clients[index], turn):
                            answers[index] += stream
                        round_s[index] += time.perf_counter() - started_s
                    _check(systems, answers)
                    if round_number:
                        _record(timings, answers)
            if round_number:
                for timing, elapsed_s in zip(timings, round_s, strict=True):
                    timing.rounds_s.append(elapsed_s)
    return timings


def ask(client: Reader, query: Query) -> Answer:
    started_s = time.perf_counter()
    rows = client.fetch(query.sql)
    return Answer(query, rows, time.perf_counter() - started_s)


def _draw_turns(scale: float, streams: int, random: Random | None) -> list[Turn]:
    """One stream takes turns query by query. Several run at once, each in an order of its own."""
    if streams == 1 or random is None:
        return [[[query]] for query in draw_queries(scale, random)]
    count = len(QUERY_NUMBERS)
    return [[random.sample(draw_queries(scale, random), count) for _ in range(streams)]]


def _run_stream(client: Reader, queries: list[Query]) -> list[Answer]:
    return [ask(client, query) for query in queries]


def _check(systems: Sequence[System[Reader]], answers: list[list[Answer]]) -> None:
    for system, given in zip(systems[1:], answers[1:], strict=True):
        for expected, actual in zip(answers[0], given, strict=True):
            difference = find_difference(
                actual.query.sql, expected.rows, actual.rows, same_types=system.same_types
            )
            if difference:
                raise WrongAnswerError(system.name, actual.query.name, difference)


def _record(timings: list[Timings], answers: list[list[Answer]]) -> None:
    for timing, given in zip(timings, answers, strict=True):
        for answer in given:
            timing.queries_s.setdefault(answer.query.name, []).append(answer.elapsed_s)
