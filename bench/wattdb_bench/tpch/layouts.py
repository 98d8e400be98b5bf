"""Ways to place the eight tables in a cluster."""

from dataclasses import dataclass
from enum import StrEnum


class Layout(StrEnum):
    COLOCATED = "colocated"
    """lineitem and orders are sharded on the order key, so their join moves no rows."""
    MISMATCHED = "mismatched"
    """They are sharded on the part key and the customer key, so their join must move rows."""
    AUTO = "auto"
    """No table has options: WattDB places them all."""


@dataclass(frozen=True)
class TableOptions:
    shard_by: str | None = None
    sort_by: str | None = None
    replicated: bool = False


_SORT_KEYS = {"lineitem": "l_shipdate", "orders": "o_orderdate"}
_SHARD_KEYS = {
    Layout.COLOCATED: {"lineitem": "l_orderkey", "orders": "o_orderkey"},
    Layout.MISMATCHED: {"lineitem": "l_partkey", "orders": "o_custkey"},
}


def table_options(layout: Layout, table: str) -> TableOptions:
    if layout is Layout.AUTO:
        return TableOptions()
    if table in _SORT_KEYS:
        return TableOptions(shard_by=_SHARD_KEYS[layout][table], sort_by=_SORT_KEYS[table])
    return TableOptions(replicated=True)
