"""Tables and views as they were declared."""

from dataclasses import dataclass, field
from typing import Literal

from wattdb_common.quoting import quote_name, quote_text

CATALOG_NAME = "wattdb"
DEFAULT_SCHEMA = "main"

Name = tuple[str, str]
"""A schema and a name in it, folded as `fold` does."""

_ASCII_LOWER = {letter: letter + 32 for letter in range(ord("A"), ord("Z") + 1)}


def fold(name: str) -> str:
    """DuckDB ignores the case of ASCII letters only."""
    return name.translate(_ASCII_LOWER)


@dataclass(frozen=True)
class Column:
    id: int
    """Never reused in its table, so that ALTER rewrites nothing."""
    name: str
    type: str
    collation: str = ""
    nullable: bool = True
    missing: str = "NULL"
    """SQL for its value in the rows that were written before it was added."""
    default: str = "NULL"
    comment: str | None = None
    widened: bool = False
    """Rows that were written before its type changed hold a narrower integer."""

    @property
    def stored_name(self) -> str:
        return f"c{self.id}"

    @property
    def declared_type(self) -> str:
        return f"{self.type} COLLATE {self.collation}" if self.collation else self.type

    def collated(self, expression: str) -> str:
        return f"({expression} COLLATE {self.collation})" if self.collation else expression


@dataclass(frozen=True)
class Layout:
    kind: Literal["sharded", "replicated", "auto"] = "auto"
    """`auto` is replicated while the table is small, and sharded after that."""
    shard_by: int | None = None
    """A column's id. Without one, rows are dealt out evenly."""
    sort_by: tuple[int, ...] = ()
    copies: int | None = None


@dataclass(frozen=True)
class Index:
    columns: tuple[int, ...]
    kind: Literal["PRIMARY KEY", "UNIQUE", "INDEX"]
    name: str = ""
    """Empty, as `sql` is, if the table's own definition declares it."""
    sql: str = ""
    comment: str | None = None


@dataclass(frozen=True)
class Relation:
    schema: str
    name: str
    sql: str
    """The CREATE statement as DuckDB writes it."""
    comment: str | None = field(default=None, kw_only=True)

    @property
    def key(self) -> Name:
        return fold(self.schema), fold(self.name)

    @property
    def quoted(self) -> str:
        return f"{CATALOG_NAME}.{quote_name(self.schema)}.{quote_name(self.name)}"

    @property
    def label(self) -> str:
        return self.name if self.schema == DEFAULT_SCHEMA else f"{self.schema}.{self.name}"

    @property
    def statements(self) -> list[str]:
        """What makes it again, in a DuckDB whose current schema is `wattdb.main`."""
        return [self.sql, *_commenting(type(self).__name__, self.quoted, self.comment)]


@dataclass(frozen=True)
class View(Relation):
    query: str
    columns: tuple[str, ...]
    """The names given after the view's own, if any."""


@dataclass(frozen=True)
class Table(Relation):
    id: str
    columns: tuple[Column, ...]
    next_column_id: int
    layout: Layout = Layout()
    checks: tuple[str, ...] = ()
    indexes: tuple[Index, ...] = ()

    def column(self, column_id: int) -> Column:
        return next(column for column in self.columns if column.id == column_id)

    def column_named(self, name: str) -> Column | None:
        return next((column for column in self.columns if fold(column.name) == fold(name)), None)

    @property
    def statements(self) -> list[str]:
        statements = super().statements
        for column in self.columns:
            name = f"{self.quoted}.{quote_name(column.name)}"
            statements += _commenting("COLUMN", name, column.comment)
        for index in self.indexes:
            if index.sql:
                name = f"{CATALOG_NAME}.{quote_name(self.schema)}.{quote_name(index.name)}"
                statements += [index.sql, *_commenting("INDEX", name, index.comment)]
        return statements

    @property
    def shard_key(self) -> Column | None:
        return None if self.layout.shard_by is None else self.column(self.layout.shard_by)

    @property
    def unique_keys(self) -> list[Index]:
        return [index for index in self.indexes if index.kind != "INDEX"]

    @property
    def indexed(self) -> tuple[tuple[int, ...], ...]:
        """The keys on which each of its segments has an index."""
        return tuple(sorted({index.columns for index in self.indexes}))


def _commenting(kind: str, name: str, comment: str | None) -> list[str]:
    return [] if comment is None else [f"COMMENT ON {kind} {name} IS {quote_text(comment)}"]
