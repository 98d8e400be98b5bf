"""Estimate each operator's rows and work. A wrong estimate costs time, never a wrong answer."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from wattdb_master.catalog.definitions import Table
from wattdb_master.catalog.snapshot import Snapshot
from wattdb_master.planner import syntax, tree
from wattdb_master.planner.comparisons import Comparison, comparisons, ranker
from wattdb_master.planner.constants import Constants
from wattdb_master.planner.samples import ColumnProfile
from wattdb_master.planner.skip_segments import value_range
from wattdb_master.planner.tree import Expression, Operator

# CPU seconds on one core of a current server. The scheduler learns each query's real cost.
_SCAN_BYTE_S = 0.25e-9
_CALL_S = 1e-9
_PATTERN_S = 25e-9
_REGEX_S = 400e-9
_PROBE_S = 5e-9
_BUILD_S = 20e-9
_PAIR_S = 1e-9
_GROUP_ROW_S = 6e-9
_GROUP_S = 150e-9
# Past this many groups, each row misses the CPU's cache.
_CACHED_GROUPS = 200_000
_MISS_S = 40e-9
_SORT_S = 120e-9
_MOVE_BYTE_S = 1.5e-9
SHIP_BYTE_S = 2e-9

_UNKNOWN_SHARE = 0.3
_PATTERN_SHARE = 0.1
_UNNEST_FACTOR = 4
_PATTERNS = {"~~", "~~*", "!~~", "!~~*", "contains", "prefix", "suffix", "lower", "upper"}
_FEW_VALUES = {"year": 10, "quarter": 4, "month": 12, "day": 31, "dayofweek": 7, "hour": 24}
# Parts of an expression that give different results for different values, by and large.
_KEEP_APART = {"COLUMN_REF", "CONSTANT", "CAST", "TYPE", "+", "-", "*", "||", "hash", "md5"}
_COSTLY = ("regexp_", "json_", "md5", "sha", "levenshtein", "jaro", "icu_", "strptime")


@dataclass(frozen=True)
class _Facts:
    distinct: float = 1e5
    """In the table that it came from, before any filter."""
    narrowed: bool = False
    """A function has merged values, so `distinct` is only the most that there could be."""
    width_bytes: float = 12
    table_rows: float = math.inf
    least: float | None = None
    greatest: float | None = None
    type: str = ""


class Estimates:
    """Sets `rows` on each operator of a tree."""

    def __init__(
        self,
        root: Operator,
        snapshot: Snapshot,
        profiles: Callable[[Table], Mapping[int, ColumnProfile]],
        constants: Constants,
    ) -> None:
        self._constants = constants
        self._width_bytes: dict[tuple[str, ...], float] = {}
        self._facts: dict[str, _Facts] = {}
        self._row_s: dict[Expression, float] = {}
        for operator in tree.operators(root):
            if isinstance(operator, tree.Scan):
                self._describe(operator, snapshot, profiles(operator.table))
            else:
                self.size(operator)

    def size(self, operator: Operator) -> None:
        operator.rows = max(1.0, min(self._rows(operator), 1e18))

    def size_bytes(self, operator: Operator) -> float:
        columns = operator.columns
        if columns not in self._width_bytes:
            self._width_bytes[columns] = sum(self._of(column).width_bytes for column in columns)
        return operator.rows * self._width_bytes[columns]

    def share_passing(self, found: Iterable[Comparison], constants: Constants) -> float:
        share = 1.0
        ranges: dict[str, float] = {}
        for comparison in found:
            passing = self._comparison_share(comparison, constants)
            if comparison.operator == "=" or self._of(comparison.column).least is None:
                share *= passing
            else:
                ranges[comparison.column] = ranges.get(comparison.column, 1) + passing - 1
        return share * math.prod(max(each, 0.001) for each in ranges.values())

    def groups(self, keys: Iterable[str], rows: float) -> float:
        """How many different values these columns have among so many rows."""
        possible = 1.0
        for key in keys:
            possible = min(possible * _likely_distinct(self._of(key)), 1e18)
        return max(1.0, -possible * math.expm1(-rows / possible))

    def work_s(self, operator: Operator) -> float:
        """The CPU time of this operator alone."""
        rows_in = sum(each.rows for each in operator.inputs)
        work_s = rows_in * sum(map(self._expression_s, operator.expressions()))
        match operator:
            case tree.Scan():
                return self.size_bytes(operator) * _SCAN_BYTE_S
            case tree.Join():
                small, large = sorted(each.rows for each in operator.inputs)
                if not any(condition.sides for condition in operator.conditions):
                    return small * large * _PAIR_S
                built_bytes = min(map(self.size_bytes, operator.inputs))
                joined_s = small * _BUILD_S + (large + operator.rows) * _PROBE_S
                return joined_s + built_bytes * _MOVE_BYTE_S + operator.as_of * rows_in * _SORT_S
            case tree.Sort(limit=None) | tree.Window():
                return work_s + rows_in * _SORT_S + self.size_bytes(operator) * _MOVE_BYTE_S * 2
            case tree.Aggregate() | tree.Distinct() | tree.Sort() | tree.Opaque():
                kept_s = operator.rows * _GROUP_S + self.size_bytes(operator) * _MOVE_BYTE_S
                row_s = _GROUP_ROW_S + _MISS_S * min(1, operator.rows / _CACHED_GROUPS)
                return work_s + rows_in * row_s + kept_s
            case tree.SetOperation() if operator.kind != "UNION ALL":
                return rows_in * _GROUP_S
        return work_s

    def holding_s(self, operator: Operator) -> float:
        """What it costs a node to put all these rows in a hash table, or to look them up in one."""
        return operator.rows * _PROBE_S * 2

    def memory_bytes(self, operator: Operator) -> float:
        match operator:
            case tree.Join():
                return min(self.size_bytes(each) + each.rows * 32 for each in operator.inputs)
            case tree.Scan() | tree.Filter() | tree.Project() | tree.SetOperation(kind="UNION ALL"):
                return 0
        return self.size_bytes(operator) * 1.5 + operator.rows * 32

    def _of(self, column: str) -> _Facts:
        return self._facts.get(column) or _Facts()

    def _of_expression(self, expression: Expression) -> _Facts:
        if expression.is_column:
            return self._of(expression.sql)
        inputs = [self._of(column) for column in expression.columns]
        most = max(inputs, key=lambda facts: facts.distinct, default=_Facts(distinct=1))
        names = set(map(_part_name, syntax.walk(expression.syntax))) - {""}
        distinct = min([most.distinct, *(_FEW_VALUES[name] for name in names & _FEW_VALUES.keys())])
        if most.type.startswith("TIMESTAMP") and "AS DATE)" in expression.sql:
            names.add("date")
        narrowed = most.narrowed or not names <= _KEEP_APART
        return replace(most, distinct=distinct, narrowed=narrowed, least=None, greatest=None)

    def _describe(
        self, scan: tree.Scan, snapshot: Snapshot, profiles: Mapping[int, ColumnProfile]
    ) -> None:
        contents = snapshot.contents_of(scan.table)
        scan.rows = max(1, contents.rows)
        for name, column in scan.sources.items():
            profile = profiles.get(column.id) or ColumnProfile()
            ends = [
                float(end)
                for segment in contents.segments
                for end in value_range(column, segment)
                if end is not None
            ]
            self._facts[name] = _Facts(
                distinct=profile.distinct_among(scan.rows),
                width_bytes=profile.width_bytes,
                table_rows=scan.rows,
                least=min(ends, default=None),
                greatest=max(ends, default=None),
                type=column.type,
            )

    def _rows(self, operator: Operator) -> float:
        rows_in = sum(each.rows for each in operator.inputs)
        match operator:
            case tree.Filter():
                return rows_in * self._share([each.syntax for each in operator.conditions])
            case tree.Project():
                for column, expression in operator.computed.items():
                    self._facts[column] = self._of_expression(expression)
                return rows_in * (_UNNEST_FACTOR if operator.unnests else 1)
            case tree.Join():
                return self._join_rows(operator)
            case tree.Aggregate():
                rows = sum(self.groups(keys, rows_in) for keys in operator.sets or [operator.keys])
                for column, call in operator.calls.items():
                    if call.name.startswith("count"):
                        self._facts[column] = _Facts(min(rows, 4 * rows_in / rows), width_bytes=8)
                return rows
            case tree.Distinct():
                return self.groups({c for key in operator.keys for c in key.columns}, rows_in)
            case tree.Sort(limit=int(limit)):
                return min(rows_in, limit)
            case tree.SetOperation():
                for column, first in zip(operator.columns, operator.input.columns, strict=True):
                    self._facts[column] = replace(self._of(first), least=None)
                return rows_in if operator.kind.startswith("UNION") else operator.input.rows
        return rows_in or operator.rows

    def _join_rows(self, join: tree.Join) -> float:
        left, right = (each.rows for each in join.inputs)
        keys = [
            [self._of_expression(side) for side in condition.sides]
            for condition in join.conditions
            if condition.sides
        ]
        domains = [max(facts.distinct for facts in pair) for pair in keys]
        # Several columns of one key are not independent: together they name one row at most.
        smaller_table = min((facts.table_rows for pair in keys for facts in pair), default=1)
        domain = max(max(domains, default=1), min(math.prod(domains), smaller_table))
        matches = left * right / domain * _UNKNOWN_SHARE ** min(1, len(join.conditions) - len(keys))
        if join.kind == "INNER" and not join.as_of:
            return matches
        if join.kind == "SEMI":
            return min(left, matches)
        if join.kind in ("LEFT", "FULL") and not join.as_of:
            return max(left, matches, right if join.kind == "FULL" else 0)
        return left

    def _share(self, conditions: list[syntax.Node]) -> float:
        """The share of rows that pass them all."""
        share = 1.0
        compared: list[Comparison] = []
        for node in conditions:
            if found := comparisons(node):
                compared += found
            elif node["type"] == "CONJUNCTION_AND":
                share *= self._share(node["children"])
            elif node["type"] == "CONJUNCTION_OR":
                share *= min(1.0, sum(self._share([child]) for child in node["children"]))
            elif node["type"] == "OPERATOR_NOT":
                share *= max(_PATTERN_SHARE, 1 - self._share(node["children"]))
            elif node.get("function_name") in ("~~", "contains", "prefix", "suffix"):
                share *= _PATTERN_SHARE
            elif node["type"].startswith(("COMPARE_LESS", "COMPARE_GREATER")):
                share *= 0.5
            elif node["type"] not in ("OPERATOR_IS_NOT_NULL", "COMPARE_NOTEQUAL"):
                share *= 1 if node.get("function_name") == "!~~" else _UNKNOWN_SHARE
        return share * self.share_passing(compared, self._constants)

    def _comparison_share(self, comparison: Comparison, constants: Constants) -> float:
        facts = self._of(comparison.column)
        if comparison.operator == "=":
            return min(1.0, len(comparison.values) / facts.distinct)
        rank = ranker(facts.type)
        if not facts.type:
            # HAVING mostly looks for the unusual.
            return _PATTERN_SHARE
        if not rank or comparison.widened or facts.least is None or facts.greatest is None:
            return _UNKNOWN_SHARE
        value = rank(constants.value(comparison.values[0]))
        if value is None or facts.greatest <= facts.least:
            return 1.0
        below = min(1.0, max(0.0, (float(value) - facts.least) / (facts.greatest - facts.least)))
        return below if comparison.operator == "<" else 1 - below

    def _expression_s(self, expression: Expression) -> float:
        if not expression.syntax or expression.is_column:
            return 0.0
        if expression not in self._row_s:
            names = [node.get("function_name", "") for node in syntax.walk(expression.syntax)]
            cost_s = sum(map(_function_s, filter(None, names)))
            self._row_s[expression] = cost_s
        return self._row_s[expression]


def _part_name(node: syntax.Node) -> str:
    return str(node.get("function_name") or node.get("class", ""))


def _likely_distinct(facts: _Facts) -> float:
    """Erring low costs a needless partial aggregate. Erring high ships every row."""
    return (
        min(facts.distinct, max(math.sqrt(facts.distinct), 100))
        if facts.narrowed
        else facts.distinct
    )


def _function_s(name: str) -> float:
    if name.startswith(_COSTLY):
        return _REGEX_S
    return _PATTERN_S if name in _PATTERNS else _CALL_S
