"""Running one statement so that Ctrl-C cancels it on the cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa
from adbc_driver_manager import Error as DriverError
from adbc_driver_manager.dbapi import Connection

from wattdb.connection import plain_errors

_TICK_S = 0.25


@dataclass
class Answer:
    """A result whose first batch, if it has any, has arrived."""

    schema: pa.Schema
    batches: Iterator[pa.RecordBatch]
    changed_rows: int | None
    has_rows: bool

    @property
    def query_id(self) -> int:
        return int(self.schema.metadata[b"wattdb.query_id"])

    @property
    def is_acknowledgement(self) -> bool:
        """Whether it says no more than that a statement such as CREATE or SET succeeded."""
        return not self.has_rows and self.schema.names in ([], ["Count"], ["Success"])


def run_statement(
    connection: Connection,
    sql: str,
    consume: Callable[[Answer], None],
    tick: Callable[[], None] = lambda: None,
) -> None:
    """Give the answer to `consume`, in another thread, and call `tick` while that goes on."""

    def run() -> None:
        with plain_errors():
            reader = cursor.execute(sql).fetch_record_batch()
            batches = (batch for batch in reader if batch.num_rows)
            first = next(batches, None)
            changed_rows = cursor.rowcount if cursor.rowcount >= 0 else None
            has_rows = first is not None
            consume(
                Answer(reader.schema, chain([first] * has_rows, batches), changed_rows, has_rows)
            )

    # Only the main thread gets signals, and only between calls into the driver.
    with connection.cursor() as cursor, ThreadPoolExecutor(1) as worker:
        running = worker.submit(run)
        try:
            while not wait([running], _TICK_S).done:
                tick()
        finally:
            while not running.done():
                with suppress(DriverError, KeyboardInterrupt):
                    cursor.adbc_cancel()
                    wait([running], _TICK_S)
        running.result()


def fetch_rows(connection: Connection, sql: str) -> list[tuple[Any, ...]]:
    with plain_errors(), connection.cursor() as cursor:
        return cursor.execute(sql).fetchall()
