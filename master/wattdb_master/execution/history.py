"""The statements that are running, and the latest that have ended: sys.queries."""

import threading
from collections import deque
from collections.abc import Callable
from itertools import count

import pyarrow as pa

from wattdb_master.execution.statement import Statement
from wattdb_master.settings import Settings

ENDED_MAX = 2000
_SQL_CHARACTERS_MAX = 10_000
_PLANS_MAX = 200

_SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "sql": pa.string(),
        "state": pa.string(),
        "queued_s": pa.float64(),
        "elapsed_s": pa.float64(),
        "rows": pa.int64(),
        "network_bytes": pa.int64(),
        "spilled_bytes": pa.int64(),
        "joules": pa.float64(),
        "nodes": pa.list_(pa.string()),
        "cpu_s": pa.float64(),
        "started": pa.timestamp("us", tz="UTC"),
        "waiting_for": pa.string(),
        "cached": pa.bool_(),
        "error": pa.string(),
    }
)


class History:
    def __init__(self, joules_of: Callable[[str, float], float]) -> None:
        self.on_end: list[Callable[[Statement], None]] = []
        self._joules_of = joules_of
        self._ids = count(1)
        self._lock = threading.Lock()
        self._statements: dict[int, Statement] = {}
        self._ended: deque[Statement] = deque()

    def start(self, sql: str, settings: Settings) -> Statement:
        shown = sql.strip()[:_SQL_CHARACTERS_MAX]
        statement = Statement(next(self._ids), shown, settings, self._joules_of, self._end)
        with self._lock:
            self._statements[statement.id] = statement
        return statement

    def find(self, statement_id: int) -> Statement | None:
        return self._statements.get(statement_id)

    def recent(self) -> list[Statement]:
        """Oldest first."""
        with self._lock:
            return list(self._statements.values())

    def table(self) -> pa.Table:
        statements = self.recent()
        columns = {name: [getattr(each, name) for each in statements] for name in _SCHEMA.names}
        return pa.table(columns, _SCHEMA)

    def _end(self, statement: Statement) -> None:
        with self._lock:
            self._ended.append(statement)
            if len(self._ended) > _PLANS_MAX:
                self._ended[-_PLANS_MAX - 1].explain = str
            if len(self._ended) > ENDED_MAX:
                del self._statements[self._ended.popleft().id]
        for listener in self.on_end:
            listener(statement)
