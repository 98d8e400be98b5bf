"""Write a fragment as SQL for one node."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from wattdb_master.planner import tree
from wattdb_master.planner.cut import Fragment
from wattdb_master.planner.tree import Distribution, Expression, Operator, Ordering

_JOINS = {"MARK": "JOIN BY (TYPE MARK)", "SINGLE": "JOIN BY (TYPE SINGLE)"}


class Seat(Protocol):
    """What differs from node to node."""

    @property
    def partition(self) -> int: ...

    def scan_sql(self, scan: tree.Scan) -> str: ...

    def partition_sql(self, target: Distribution, keys: Sequence[Expression]) -> str: ...


def input_name(source: Fragment) -> str:
    return f"fragment {source.number}"


def write_sql(fragment: Fragment, seat: Seat) -> str:
    writer = _Writer(fragment, seat)
    sql = writer.query(fragment.top)
    exchange = fragment.exchange
    if exchange and exchange.kind == "repartition":
        partition = seat.partition_sql(exchange.target, exchange.keys)
        sql = f"SELECT *, CAST({partition} AS USMALLINT) AS partition FROM ({sql})"
    if not fragment.ctes:
        return sql
    ctes = [f"{writer.source(c)} AS MATERIALIZED ({writer.query(c.input)})" for c in fragment.ctes]
    return f"WITH {', '.join(ctes)} SELECT * FROM ({sql})"


class _Writer:
    def __init__(self, fragment: Fragment, seat: Seat) -> None:
        self._seat = seat
        self._names: dict[Operator, str] = {
            **{each: f'"{input_name(source)}"' for each, source in fragment.inputs.items()},
            **{cte: f'"shared {number}"' for number, cte in enumerate(fragment.ctes)},
        }

    def source(self, operator: Operator) -> str:
        operator = _past_idle_projections(operator)
        return self._names.get(operator) or f"({self.query(operator)})"

    def _filtered_source(self, operator: Operator) -> str:
        """It may end in a WHERE. Each subquery that is saved spares DuckDB some planning."""
        operator = _past_idle_projections(operator)
        if isinstance(operator, tree.Filter) and operator not in self._names:
            return self._where(operator)
        return self.source(operator)

    def _where(self, operator: tree.Filter) -> str:
        return f"{self.source(operator.input)} WHERE {_all(operator.conditions)}"

    def query(self, operator: Operator) -> str:
        columns = _select(operator.columns)
        match operator:
            case tree.Scan():
                return self._seat.scan_sql(operator)
            case tree.Exchange() | tree.Shared():
                return f"SELECT {columns} FROM {self.source(operator)}"
            case tree.Join():
                return self._join(operator)
            case tree.SetOperation():
                first, *rest = (f"({self.query(each)})" for each in operator.inputs)
                combined = f" {operator.kind} ".join([first, *rest])
                return f"SELECT {columns} FROM ({combined}) AS sides{_names(operator.columns)}"
            case tree.Opaque():
                return self._opaque(operator)
            case tree.Filter():
                return f"SELECT {columns} FROM {self._where(operator)}"
            case tree.Own():
                seat, owned_by = self._seat, operator.keys
                partition = seat.partition_sql(operator.target, owned_by) if owned_by else 0
                source = self.source(operator.input)
                return f"SELECT {columns} FROM {source} WHERE {partition} = {seat.partition}"
        source = self._filtered_source(operator.input)
        match operator:
            case tree.Project(unnests=True):
                every = _select({**dict.fromkeys(operator.columns), **operator.computed}, operator)
                return f"SELECT {columns} FROM (SELECT {every} FROM {source})"
            case tree.Project() | tree.Window():
                return f"SELECT {_select(operator.columns, operator)} FROM {source}"
            case tree.Aggregate():
                return _aggregate(operator, source)
            case tree.Distinct():
                keys = _listed(key.sql for key in operator.keys)
                order = _order_by(operator.order)
                return f"SELECT DISTINCT ON ({keys}) {columns} FROM {source}{order}"
        assert isinstance(operator, tree.Sort)
        limit = "" if operator.limit is None else f" LIMIT {operator.limit}"
        offset = f" OFFSET {operator.offset}" if operator.offset else ""
        return f"SELECT {columns} FROM {source}{_order_by(operator.order)}{limit}{offset}"

    def _join(self, join: tree.Join) -> str:
        left, right = map(self.source, join.inputs)
        columns = _listed(
            f"__mark_join_marker AS {column}" if column == join.marker else column
            for column in join.columns
        )
        words = ("ASOF " if join.as_of else "") + _JOINS.get(join.kind, f"{join.kind} JOIN")
        condition = "" if join.kind == "POSITIONAL" else f" ON {_all(join.expressions())}"
        if join.kind == "INNER" and not join.conditions:
            words, condition = "CROSS JOIN", ""
        return f"SELECT {columns or _select([])} FROM {left} AS l {words} {right} AS r{condition}"

    def _opaque(self, opaque: tree.Opaque) -> str:
        def view(name: str, select: str, source: Operator) -> str:
            rows = f"SELECT {select or _select([])} FROM {self.source(source)}"
            return f"{name} AS {'' if opaque.keeps(source) else 'NOT '}MATERIALIZED ({rows})"

        views = _listed(map(view, opaque.views, opaque.views.values(), opaque.inputs, strict=True))
        query = f"SELECT * FROM ({opaque.query.sql}) AS whole{_names(opaque.columns)}"
        return f"WITH {views} {query}" if views else query


def _past_idle_projections(operator: Operator) -> Operator:
    while (
        isinstance(operator, tree.Project)
        and not operator.computed
        and operator.columns == operator.input.columns
    ):
        operator = operator.input
    return operator


def _aggregate(aggregate: tree.Aggregate, source: str) -> str:
    calls = {column: call.whole for column, call in aggregate.calls.items()}
    if aggregate.sets:
        groups = f"GROUPING SETS ({_listed(f'({_listed(each)})' for each in aggregate.sets)})"
    else:
        groups = _listed(aggregate.keys) or "()"
    columns = _values(aggregate.columns, calls) or "count(*) AS present"
    return f"SELECT {columns} FROM {source} GROUP BY {groups}"


def _select(columns: Iterable[str], operator: tree.Project | tree.Window | None = None) -> str:
    """SQL has no relation without columns."""
    return _values(columns, operator.computed if operator else {}) or "true AS present"


def _values(columns: Iterable[str], computed: Mapping[str, Expression]) -> str:
    return _listed(f"{computed[c].sql} AS {c}" if c in computed else c for c in columns)


def _names(columns: Sequence[str]) -> str:
    return f"({_listed(columns)})" if columns else ""


def _order_by(order: Sequence[Ordering]) -> str:
    keys = _listed(f"{each.key.sql} {each.direction}" for each in order)
    return f" ORDER BY {keys}" if keys else ""


def _all(conditions: Sequence[Expression]) -> str:
    return " AND ".join(f"({each.sql})" for each in conditions) or "true"


def _listed(items: Iterable[str]) -> str:
    return ", ".join(items)
