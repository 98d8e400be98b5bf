"""What is kept of a statement once it has ended: its share of some totals, and a line of log."""

import logging
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, Counter, Histogram

if TYPE_CHECKING:
    from wattdb_master.execution.statement import Statement

_log = logging.getLogger(__name__)

_ENDINGS = ("finished", "failed", "cancelled")
_BOUNDS_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)
_SUMS = {
    "rows": ("rows", "Rows that statements returned or changed."),
    "network_bytes": ("network_bytes", "Bytes that statements sent between machines."),
    "spilled_bytes": ("spilled_bytes", "Bytes that statements wrote to swap."),
    "cpu_s": ("cpu_seconds", "CPU time of statements, on all machines."),
    "joules": ("energy_joules", "Modelled energy of statements, above idle."),
}


class StatementTotals:
    def __init__(self, registry: CollectorRegistry) -> None:
        self.count = 0
        ended = Counter("wattdb_queries", "Ended statements.", ["state"], registry=registry)
        self._ended = {state: ended.labels(state) for state in _ENDINGS}
        self._times = {
            field: Histogram(f"wattdb_query_{name}", text, buckets=_BOUNDS_S, registry=registry)
            for field, name, text in (
                ("elapsed_s", "duration_seconds", "From a statement's arrival to its end."),
                ("queued_s", "queued_seconds", "A statement's wait for its turn and for wakes."),
            )
        }
        self._sums = {
            field: Counter(f"wattdb_query_{name}", text, registry=registry)
            for field, (name, text) in _SUMS.items()
        }

    def add(self, statement: Statement) -> None:
        self.count += 1
        self._ended[statement.state].inc()
        for field, histogram in self._times.items():
            histogram.observe(getattr(statement, field))
        for field, counter in self._sums.items():
            counter.inc(getattr(statement, field) or 0)


def log_statement(statement: Statement) -> None:
    """Without its text, which may hold data. Tools that poll sys.* do not fill the log."""
    level = logging.INFO if statement.nodes or statement.error else logging.DEBUG
    if _log.isEnabledFor(level):
        figures = {field: getattr(statement, field) for field in ("elapsed_s", "queued_s", *_SUMS)}
        fields = {name: value and round(value, 4) for name, value in figures.items()}
        fields |= {"nodes": sorted(statement.nodes), "error": statement.error}
        _log.log(
            level,
            "query %d %s",
            statement.id,
            statement.state,
            extra={"query_id": statement.id, **fields},
        )
