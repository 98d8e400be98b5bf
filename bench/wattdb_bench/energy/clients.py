"""A crowd of clients: every query in flight has a connection, and every answer is checked."""

import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from queue import Empty, LifoQueue
from typing import Self

import pyarrow as pa
from adbc_driver_manager import Error as DriverError
from adbc_driver_manager.dbapi import Cursor

from wattdb.connection import plain_errors
from wattdb_bench.testbed import Testbed
from wattdb_bench.tpch.answers import WrongAnswerError, find_difference
from wattdb_bench.tpch.queries import Query
from wattdb_bench.tpch.systems import WattClient
from wattdb_common.errors import CancelledError

IN_FLIGHT_MAX = 256
"""Further queries wait on the client's side, and that wait counts in their latency."""


class Clients:
    """Leaving its `with` block cancels whatever is unanswered."""

    def __init__(self, testbed: Testbed, answers: Mapping[Query, pa.Table], placement: str) -> None:
        self._testbed = testbed
        self._answers = answers
        self._placement = placement
        self._pool = ThreadPoolExecutor(IN_FLIGHT_MAX)
        self._futures: list[Future[float]] = []
        self._cursors: list[Cursor] = []
        self._idle: LifoQueue[Cursor] = LifoQueue()
        self._closing = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        # A cancellation misses a query that is about to be sent, so it is repeated.
        while wait(self._futures, timeout=0.2).not_done:
            for cursor in self._cursors:
                with suppress(DriverError):
                    cursor.adbc_cancel()
        self._pool.shutdown()
        for cursor in self._cursors:
            cursor.close()
            cursor.connection.close()

    def send(self, query: Query) -> Future[float]:
        """The future gives the monotonic time at which the last row came."""
        future = self._pool.submit(self._ask, query)
        self._futures.append(future)
        return future

    def keep_busy(self, queries: Iterator[Query], clients: int) -> Iterator[float]:
        """Each client asks again as soon as it has its answer. Yields the time of each answer."""
        running: set[Future[float]] = set()
        while True:
            while len(running) < clients and (query := next(queries, None)):
                running.add(self.send(query))
            if not running:
                return
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from sorted(future.result() for future in done)

    def _ask(self, query: Query) -> float:
        if self._closing.is_set():
            raise CancelledError("the run is over")
        with plain_errors():
            cursor = self._take_cursor()
            try:
                rows = WattClient(cursor).fetch(query.sql)
            finally:
                self._idle.put(cursor)
        answered_at = time.monotonic()
        if difference := find_difference(query.sql, self._answers[query], rows):
            raise WrongAnswerError("WattDB", query.name, difference)
        return answered_at

    def _take_cursor(self) -> Cursor:
        try:
            return self._idle.get_nowait()
        except Empty:
            cursor = self._testbed.connect(self._placement).cursor()
            self._cursors.append(cursor)
            return cursor
