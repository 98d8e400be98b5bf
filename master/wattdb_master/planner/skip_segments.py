"""Rule out the segments and deltas in which a scan's filter can find nothing."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

import pyarrow as pa

from wattdb_common.engine.duck import Cursor
from wattdb_master.catalog.buckets import bucket_sql, integer_bucket, is_integer, scheme_of
from wattdb_master.catalog.contents import Contents, Segment
from wattdb_master.catalog.definitions import Column, Table
from wattdb_master.catalog.reading import ROW_ID_COLUMN
from wattdb_master.planner import tree
from wattdb_master.planner.comparisons import Comparison, comparisons, ranker, typed_sql
from wattdb_master.planner.constants import Constants

_KEYS_MAX = 256
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,39}")


@dataclass
class Wanted:
    """What one scan needs of its table, whichever version that is."""

    table: Table
    buckets: set[int] | None = None
    bounds: list[tuple[Column, Decimal | None, Decimal | None]] = field(default_factory=list)
    keys: dict[Column, tuple[str, ...]] = field(default_factory=dict)
    """The values that columns must have one of, which an index can look up."""

    def segments(self, contents: Contents) -> list[Segment]:
        return [segment for segment in contents.segments if self._may_match(segment)]

    def may_be_in_deltas(self, contents: Contents) -> bool:
        """Reading them costs a node as much as the rest of a look-up."""
        return any(
            all(_may_hold(delta.table, column, values) for column, values in self.keys.items())
            for delta in contents.delta
        )

    def _may_match(self, segment: Segment) -> bool:
        start, end = segment.buckets
        if self.buckets is not None and not any(start <= each < end for each in self.buckets):
            return False
        for column, low, high in self.bounds:
            least, greatest = value_range(column, segment)
            if low is not None and greatest is not None and greatest < low:
                return False
            if high is not None and least is not None and least > high:
                return False
        return True


def _may_hold(rows: pa.Table, column: Column, values: Sequence[str]) -> bool:
    if column.stored_name not in rows.schema.names:
        return True
    stored = rows[column.stored_name]
    if column.type == "VARCHAR" and pa.types.is_string(stored.type):
        return not set(values).isdisjoint(stored.to_pylist())
    if pa.types.is_integer(stored.type) and (numbers := _whole_numbers(column, values)):
        return not set(numbers).isdisjoint(stored.to_pylist())
    return True


def _whole_numbers(column: Column, values: Sequence[str]) -> list[int] | None:
    are_whole = is_integer(column.type) and all(map(_WHOLE_NUMBER.fullmatch, values))
    return list(map(int, values)) if are_whole else None


def value_range(column: Column, segment: Segment) -> tuple[Decimal | None, Decimal | None]:
    if column is ROW_ID_COLUMN:
        return Decimal(segment.row_ids[0]), Decimal(segment.row_ids[1])
    stored, rank = segment.columns.get(column.stored_name), ranker(column.type)
    if stored is None or rank is None or stored.least is None or stored.greatest is None:
        return None, None
    return rank(stored.least), rank(stored.greatest)


def scan_comparisons(operators: Iterable[tree.Operator]) -> dict[tree.Scan, list[Comparison]]:
    """What the filters straight above each scan say of its columns. Inputs come first."""
    found: dict[tree.Scan, list[Comparison]] = {}
    for operator in operators:
        if isinstance(operator, tree.Scan):
            found[operator] = []
        elif isinstance(operator, tree.Filter):
            below = operator.input
            while isinstance(below, tree.Filter | tree.Project):
                below = below.input
            if isinstance(below, tree.Scan):
                every = (c for each in operator.conditions for c in comparisons(each.syntax))
                found[below] += [each for each in every if each.column in below.sources]
    return found


def wanted_by_scans(
    cursor: Cursor, scans: Mapping[tree.Scan, list[Comparison]], constants: Constants
) -> dict[int, Wanted]:
    """By the number of each scan."""
    wanted = {}
    for scan, found in scans.items():
        wanted[scan.number] = Wanted(scan.table)
        for comparison in found:
            column = scan.sources[comparison.column]
            if is_integer(column.type) or not comparison.widened:
                values = tuple(map(constants.value, comparison.values))
                _narrow(cursor, wanted[scan.number], column, replace(comparison, values=values))
    return wanted


def _narrow(cursor: Cursor, wanted: Wanted, column: Column, comparison: Comparison) -> None:
    if rank := ranker(column.type):
        ranks = [each for each in map(rank, comparison.values) if each is not None]
        if len(ranks) == len(comparison.values):
            low = None if comparison.operator == "<" else min(ranks)
            high = None if comparison.operator == ">" else max(ranks)
            wanted.bounds.append((column, low, high))
    if comparison.operator == "=" and scheme_of(column):
        wanted.keys[column] = comparison.values
    scheme = scheme_of(column) if column == wanted.table.shard_key else None
    if scheme and comparison.operator == "=" and len(comparison.values) <= _KEYS_MAX:
        if numbers := _whole_numbers(column, comparison.values):
            wanted.buckets = set(map(integer_bucket, numbers))
            return
        keys = ", ".join(typed_sql(value, column.type) for value in comparison.values)
        found = cursor.execute(f"SELECT {bucket_sql('key', scheme)} FROM unnest([{keys}]) t(key)")
        wanted.buckets = {bucket for (bucket,) in found.fetchall()}
