"""Runs what is typed into the dashboard, each time in a session of its own."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.engine.batches import is_number
from wattdb_common.engine.duck import Cursor, apply_settings
from wattdb_common.errors import ForbiddenError, InvalidError, LimitError
from wattdb_master.connections.tokens import Token, Tokens
from wattdb_master.database import Database
from wattdb_master.session import Session

RUNNING_MAX = 8
ROWS_MAX = 1000
CHARACTERS_MAX = 2_000_000
"""Of all the values shown, shared evenly among them."""

_CHECK_S = 0.2


class SqlBox:
    """For the event loop's thread alone."""

    def __init__(self, database: Database, tokens: Tokens) -> None:
        self._tokens = tokens
        self._database = database
        self._threads = ThreadPoolExecutor(RUNNING_MAX, thread_name_prefix="sql box")
        self._running = 0

    async def run(self, sql: str, token: Token) -> dict[str, Any]:
        """The start of the last statement's result. It is cancelled if the browser hangs up."""
        if self._running >= RUNNING_MAX:
            raise LimitError(f"the dashboard runs at most {RUNNING_MAX} statements at once")
        session = self._database.connect(read_only=token.role == "read-only")
        given_up = Cancellation()
        engine = self._database.queries.mirror.cursor()
        work = asyncio.wrap_future(self._threads.submit(_run, session, sql, given_up, engine))
        work.add_done_callback(self._note_end)
        self._running += 1
        try:
            while not work.done():
                await asyncio.wait([work], timeout=_CHECK_S)
                if not self._tokens.is_valid(token):
                    raise ForbiddenError("the token has been revoked")
            return work.result()
        finally:
            while not work.done():
                await asyncio.to_thread(given_up.cancel)
                # Again and again, since a statement that has not begun yet misses this.
                await asyncio.to_thread(session.cancel)
                await asyncio.wait([work], timeout=_CHECK_S)

    def _note_end(self, work: asyncio.Future[dict[str, Any]]) -> None:
        self._running -= 1
        work.exception()  # Or asyncio would log the error of one that nobody waits for.


def _run(session: Session, sql: str, given_up: Cancellation, engine: Cursor) -> dict[str, Any]:
    with (
        engine,
        closing(session),
        closing(session.execute(sql)) as result,
        given_up.calling(result.close),
    ):
        batches, rows = [], 0
        for batch in result:
            batches.append(batch.slice(0, ROWS_MAX + 1 - rows))
            rows += batch.num_rows
            if rows > ROWS_MAX:
                break
        if session.in_transaction:
            raise InvalidError("the last transaction has no COMMIT, so it is rolled back")
        table = pa.Table.from_batches(batches, result.schema)
        apply_settings(engine, session.settings.engine)
        return {
            "query_id": result.query_id,
            "changed_rows": result.changed_rows,
            "columns": [{"name": f.name, "is_number": is_number(f.type)} for f in result.schema],
            "rows": _as_text(table, engine),
            "has_more": rows > ROWS_MAX,
        }


def _as_text(table: pa.Table, engine: Cursor) -> list[tuple[str | None, ...]]:
    """Spelled as DuckDB spells them. JSON's numbers would round a BIGINT."""
    if not table.num_rows:
        return []
    table = table.slice(0, ROWS_MAX)
    names = [f"c{index}" for index in range(table.num_columns)]
    width = max(40, CHARACTERS_MAX // (table.num_rows * table.num_columns))
    cells = ", ".join(
        f"left({name}::VARCHAR, {width}) || if(length({name}::VARCHAR) > {width}, '…', '')"
        for name in names
    )
    return engine.from_arrow(table.rename_columns(names)).select(cells).fetchall()
