"""The cluster's energy totals, which outlive masters and nodes."""

import threading
from pathlib import Path
from typing import Any

import pyarrow as pa

from wattdb_common.directories import read_record, write_record
from wattdb_master.cluster.accounts import USES

Row = dict[str, Any]

_FORMAT = 1
_COUNTERS = ("joules", "measured_joules", "always_on_joules", *(f"{use}_joules" for use in USES))
_SCHEMA = pa.schema({"purpose": pa.string(), "joules": pa.float64()})


class Ledger:
    """Thread-safe. Its totals are those of the rows that it last saw."""

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "energy.json"
        stored = read_record(self._path, _FORMAT) or {"nodes": {}, "query_joules": 0.0}
        self._earlier: dict[str, dict[str, float]] = stored["nodes"]
        self._latest = dict(self._earlier)
        self._query_joules: float = stored["query_joules"]
        self._lock = threading.Lock()
        self._saving = threading.Lock()

    def carry_over(self, rows: list[Row]) -> list[Row]:
        """Rows of sys.nodes that count from this master's start, made to count from the first."""
        with self._lock:
            for row in rows:
                earlier = self._earlier.get(row["name"], {})
                totals = {key: row[key] + earlier.get(key, 0.0) for key in _COUNTERS}
                self._latest[row["name"]] = totals
                row.update(totals)
            # If a removed node's name comes back, its account will start from nothing.
            for name in self._latest.keys() - {row["name"] for row in rows}:
                self._earlier[name] = self._latest[name]
        return rows

    def add_query(self, joules: float) -> None:
        with self._lock:
            self._query_joules += joules

    def total(self, counter: str) -> float:
        with self._lock:
            return sum(totals[counter] for totals in self._latest.values())

    def saved_joules(self) -> float:
        """Against never sleeping, which can only be modelled."""
        return self.total("always_on_joules") - self.total("joules")

    def by_purpose(self) -> dict[str, float]:
        """The parts of the cluster's total.

        Nodes report their work a moment after a query ends, so "other work" can dip below zero.
        """
        parts = {use: self.total(f"{use}_joules") for use in USES}
        work = {"queries": self._query_joules, "other work": parts.pop("work") - self._query_joules}
        return work | parts

    def table(self) -> pa.Table:
        parts = self.by_purpose()
        return pa.table([list(parts), list(parts.values())], schema=_SCHEMA)

    def save(self) -> None:
        with self._saving:
            with self._lock:
                record = {"nodes": dict(self._latest), "query_joules": self._query_joules}
            write_record(self._path, _FORMAT, record)
