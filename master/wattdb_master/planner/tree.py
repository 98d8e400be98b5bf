"""The relational tree. Expressions stay opaque, and each column has a name of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from wattdb_master.catalog.definitions import Column, Table
from wattdb_master.planner.syntax import Node

Site = Literal["storage", "processing"]

RECURSIVE = "a recursive CTE"
"""One of the reasons for an `Opaque`."""


@dataclass(eq=False)
class Expression:
    sql: str
    columns: frozenset[str] = frozenset()
    """Quoted, as all column names here are."""
    volatile: bool = False
    syntax: Node = field(default_factory=dict)

    @staticmethod
    def of(column: str) -> Expression:
        return Expression(column, frozenset([column]))

    @property
    def is_column(self) -> bool:
        return self.sql in self.columns


@dataclass(eq=False)
class Condition:
    """One of the terms of a join's ON."""

    whole: Expression
    sides: tuple[Expression, Expression] | None = None
    """Of the left and the right input, if the term says that they are equal."""
    null_safe: bool = False


@dataclass(eq=False)
class Call:
    """An aggregate function."""

    whole: Expression
    name: str = ""
    arguments: tuple[Expression, ...] = ()
    distinct: bool = False
    ordered: bool = False


@dataclass(eq=False)
class Ordering:
    key: Expression
    direction: str
    """Such as `DESC NULLS LAST`."""


@dataclass(frozen=True)
class Distribution:
    """Where a relation's rows are: on a site's first node, on each node, or spread over them."""

    kind: Literal["one", "every", "spread"]
    site: Site = "storage"
    scheme: str | None = None
    """The hash by which spread rows are placed, if any."""
    keys: tuple[frozenset[str], ...] = ()
    """For each input of that hash, the SQL of all that is known to equal it."""


@dataclass(eq=False, kw_only=True)
class Operator:
    inputs: tuple[Operator, ...] = ()
    columns: tuple[str, ...]
    rows: float = 1.0
    """Estimated."""

    @property
    def input(self) -> Operator:
        return self.inputs[0]

    def expressions(self) -> list[Expression]:
        return []


@dataclass(eq=False, kw_only=True)
class Scan(Operator):
    table: Table
    sources: dict[str, Column]
    split: Literal["whole", "buckets", "rows", "segments"] = "whole"
    """How the nodes share it."""
    number: int = 0


@dataclass(eq=False, kw_only=True)
class Filter(Operator):
    conditions: list[Expression]

    def expressions(self) -> list[Expression]:
        return self.conditions


@dataclass(eq=False, kw_only=True)
class Project(Operator):
    """A column that is not among `computed` is passed on."""

    computed: dict[str, Expression]
    unnests: bool = False

    def expressions(self) -> list[Expression]:
        return list(self.computed.values())


@dataclass(eq=False, kw_only=True)
class Join(Operator):
    """Right joins of all kinds are turned around."""

    kind: Literal["INNER", "LEFT", "FULL", "SEMI", "ANTI", "MARK", "SINGLE", "POSITIONAL"]
    conditions: list[Condition]
    as_of: bool = False
    marker: str | None = None

    def expressions(self) -> list[Expression]:
        return [condition.whole for condition in self.conditions]


@dataclass(eq=False, kw_only=True)
class Aggregate(Operator):
    keys: tuple[str, ...]
    calls: dict[str, Call]
    sets: tuple[tuple[str, ...], ...] | None = None
    """Grouping sets."""

    def expressions(self) -> list[Expression]:
        return [*map(Expression.of, self.keys), *(call.whole for call in self.calls.values())]


@dataclass(eq=False, kw_only=True)
class Window(Operator):
    computed: dict[str, Expression]
    partition: list[Expression]

    def expressions(self) -> list[Expression]:
        return list(self.computed.values())


@dataclass(eq=False, kw_only=True)
class Distinct(Operator):
    """Keeps, for each value of `keys`, the row that comes first in `order`."""

    keys: list[Expression]
    order: list[Ordering]

    def expressions(self) -> list[Expression]:
        return [*self.keys, *(each.key for each in self.order)]


@dataclass(eq=False, kw_only=True)
class Sort(Operator):
    """ORDER BY, LIMIT and OFFSET, any of which may be missing."""

    order: list[Ordering]
    limit: int | None = None
    offset: int = 0

    def expressions(self) -> list[Expression]:
        return [each.key for each in self.order]


@dataclass(eq=False, kw_only=True)
class SetOperation(Operator):
    """Columns match by position. Each input is a Project of exactly as many."""

    kind: str
    """Such as `UNION ALL` or `EXCEPT`."""


@dataclass(eq=False, kw_only=True)
class Shared(Operator):
    """Computed once, however many operators read it."""


@dataclass(eq=False, kw_only=True)
class Opaque(Operator):
    """SQL that is not taken apart. It runs on one node, or on each if it reads nothing."""

    query: Expression
    views: dict[str, str] = field(default_factory=dict)
    """For each input, the name that the query reads it by and a select list over it."""
    reason: str = ""

    def expressions(self) -> list[Expression]:
        return [self.query]

    def keeps(self, source: Operator) -> bool:
        """Whether it reads an input once, into a table.

        DuckDB would hash a stream anew in every round of a recursion, and a table only once.
        """
        return self.reason == RECURSIVE and isinstance(source, Exchange)


@dataclass(eq=False, kw_only=True)
class Own(Operator):
    """Of rows that every node has, each keeps those that a repartition would have sent it."""

    target: Distribution
    keys: Sequence[Expression]


@dataclass(eq=False, kw_only=True)
class Exchange(Operator):
    kind: Literal["gather", "merge", "broadcast", "repartition"]
    source: Distribution
    target: Distribution
    reason: str
    keys: Sequence[Expression] = ()


def operators(root: Operator) -> Iterator[Operator]:
    """Each operator once, inputs first."""
    seen: set[Operator] = set()
    pending = [(root, False)]
    while pending:
        operator, inputs_done = pending.pop()
        if inputs_done:
            yield operator
        elif operator not in seen:
            seen.add(operator)
            pending += [(operator, True), *((each, False) for each in reversed(operator.inputs))]
