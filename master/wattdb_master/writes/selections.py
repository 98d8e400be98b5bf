"""The query that says what a statement changes.

    UPDATE rides SET km = km + 1 WHERE id = 7
    SELECT rides.rowid AS row_id, rides.id AS c1, CAST(km + 1 AS INTEGER) AS c2 FROM rides WHERE ...

A row with a `row_id` deletes that row. A row with the table's columns, under their stored names,
adds one. With both it is an update, unless its `merge_action` is DELETE.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from wattdb_common.errors import InvalidError
from wattdb_common.quoting import quote_name
from wattdb_master.catalog.contents import ROW_ID
from wattdb_master.catalog.definitions import Column, Table, fold
from wattdb_master.writes.clauses import DEFAULT, ChangeStatement, Delete, Update

ACTION = "merge_action"


@dataclass(frozen=True)
class Target:
    """A table as a query reads it."""

    table: Table
    alias: str

    @property
    def _hides_row_id(self) -> bool:
        return self.table.column_named("rowid") is not None

    @property
    def source(self) -> str:
        table = self.table
        if self._hides_row_id:
            stored = ", ".join(column.stored_name for column in table.columns)
            named = ", ".join(f"{c.stored_name} AS {quote_name(c.name)}" for c in table.columns)
            select = f'SELECT {named}, rowid AS "row id" FROM {table.quoted} AS t({stored})'
            return f"({select}) AS {self.alias}"
        # With an alias, `schema.table.column` would no longer name a column.
        is_plain = self.alias == quote_name(table.name)
        return table.quoted if is_plain else f"{table.quoted} AS {self.alias}"

    @property
    def row_id(self) -> str:
        return f'{self.alias}."row id"' if self._hides_row_id else f"{self.alias}.rowid"

    def value(self, column: Column) -> str:
        return f"{self.alias}.{quote_name(column.name)}"

    def updated(self, new: Mapping[int, str]) -> list[str]:
        return [new.get(column.id) or self.value(column) for column in self.table.columns]


def target_of(change: ChangeStatement) -> Target:
    return Target(change.table, change.alias)


def columns_named(table: Table, names: Iterable[str]) -> list[Column]:
    columns: list[Column] = []
    for name in names:
        column = table.column_named(name)
        if column is None:
            raise InvalidError(f"the table {table.label} has no column named {quote_name(name)}")
        if column in columns:
            raise InvalidError(f"the column {quote_name(name)} is given twice")
        columns.append(column)
    return columns


def cast(value: str, column: Column) -> str:
    return f"CAST(({column.default if value == DEFAULT else value}) AS {column.type})"


def assigned(columns: Sequence[Column], values: Sequence[str]) -> dict[int, str]:
    """By the columns' ids."""
    if len(columns) != len(values):
        raise InvalidError(f"{len(values)} values were supplied for {len(columns)} columns")
    return {c.id: cast(value, c) for c, value in zip(columns, values, strict=True)}


def assigned_by_name(table: Table, assignments: Sequence[tuple[str, str]]) -> dict[int, str]:
    columns = columns_named(table, [name for name, _ in assignments])
    return assigned(columns, [value for _, value in assignments])


def inserted(table: Table, new: Mapping[int, str]) -> list[str]:
    return [new.get(column.id) or cast(DEFAULT, column) for column in table.columns]


def as_stored(table: Table, values: Sequence[str]) -> str:
    pairs = zip(values, table.columns, strict=True)
    return ", ".join(f"{value} AS {column.stored_name}" for value, column in pairs)


def where(condition: str) -> str:
    return f" WHERE {condition}" if condition else ""


def select_update(update: Update, *, distinct: bool) -> str:
    """Unless `distinct`, a row comes as often as a join matches it."""
    new = assigned_by_name(update.table, update.assignments)
    return _select_rows(update, target_of(update).updated(new), distinct)


def select_delete(delete: Delete, *, distinct: bool) -> str:
    if not delete.returning:
        return _select_rows(delete, [], distinct)
    rows = _select_rows(delete, target_of(delete).updated({}), distinct)
    return f"SELECT *, 'DELETE' AS {ACTION} FROM ({rows})"


def _select_rows(change: Update | Delete, values: Sequence[str], distinct: bool) -> str:
    target = target_of(change)
    # DuckDB lets a condition use the aliases of its select list, so those get their names last.
    names = [ROW_ID, *(column.stored_name for column in change.table.columns if values)]
    sources = f"{target.source}, {change.others}" if change.others else target.source
    select = f"SELECT {', '.join([target.row_id, *values])} FROM {sources}"
    once = f"DISTINCT ON ({ROW_ID}) " if distinct and change.others else ""
    return (
        f"{change.ctes} SELECT {once}* FROM ({select}{where(change.condition)}) "
        f"AS changes({', '.join(names)})"
    )


def touches(table: Table, names: Iterable[str]) -> frozenset[int]:
    folded = set(map(fold, names))
    return frozenset(column.id for column in table.columns if fold(column.name) in folded)
