"""DDL is rehearsed on empty tables in the workbench, and its effect read from DuckDB's catalog.

So names resolve, and statements fail, exactly as in DuckDB.
"""

import re
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from duckdb import _seam

from wattdb_common.engine.duck import Cursor
from wattdb_common.errors import InvalidError, UnsupportedError
from wattdb_common.quoting import quote_name
from wattdb_master.catalog.definitions import (
    CATALOG_NAME,
    DEFAULT_SCHEMA,
    Column,
    Index,
    Name,
    Relation,
    Table,
    View,
    fold,
)
from wattdb_master.planner.mirror import use_search_path
from wattdb_master.writes.context import SYSTEM_SCHEMAS, Context
from wattdb_master.writes.phrases import Phrase

EMPTY_VIEW = "AS SELECT 1"
COLUMNS_MAX = 4000

# Two transactions that create the same name would conflict, though neither ever commits.
_one_at_a_time = threading.Lock()

# A part of the catalog is empty, and need not be read, unless some statement has such a word.
_MADE_BY = {
    "tables": "table",
    "views": "view",
    "columns": "table|view",
    "constraints": "check|primary|unique|references",
    "indexes": "index",
}

_Row = dict[str, Any]
_Catalog = dict[Name, dict[str, list[_Row]]]
"""For each relation, its rows in duckdb_tables(), duckdb_columns() and so on."""


@dataclass(frozen=True)
class Effect:
    """A statement changes one relation at most. A view here has no query yet."""

    schemas: Mapping[str, str]
    old: Relation | None
    new: Relation | None
    """A table has a new id, and columns whose ids count from 1."""


def rehearse(context: Context, sql: str, *, with_schemas_filled: bool = False) -> Effect:
    definitions, settings = context.definitions, context.statement.settings
    mentioned = {relation.key: relation for relation in definitions.mentioned_in(sql)}
    if with_schemas_filled:
        # One relation is enough to keep its schema from being dropped.
        one_of_each = {each.schema: each for each in definitions.relations.values()}
        mentioned = {relation.key: relation for relation in one_of_each.values()}
    with _one_at_a_time, context.workbench.cursor(settings) as cursor:
        for schema in set(definitions.schemas.values()) - {DEFAULT_SCHEMA}:
            cursor.execute(f"CREATE SCHEMA {quote_name(schema)}")
        for relation in mentioned.values():
            if isinstance(relation, View):
                relation = replace(relation, sql=f"CREATE VIEW {relation.quoted} {EMPTY_VIEW}")
            for each in relation.statements:
                cursor.execute(each)
        use_search_path(cursor, settings, definitions)

        script = " ".join([sql, *(s for each in mentioned.values() for s in each.statements)])
        kinds = [kind for kind, words in _MADE_BY.items() if re.search(words, script, re.I)]
        before = _read_catalog(cursor, kinds) if mentioned else {}
        cursor.execute(sql)
        after = _read_catalog(cursor, kinds)

        changed = [k for k in before.keys() | after.keys() if _state(before, k) != _state(after, k)]
        old = [mentioned[key] for key in changed if key in before]
        new = [_relation(cursor, after[key]) for key in changed if key in after]
        assert with_schemas_filled or max(len(old), len(new)) <= 1, changed
        schemas = _schemas(cursor) if with_schemas_filled else definitions.schemas
        return Effect(schemas, next(iter(old), None), next(iter(new), None))


def _state(catalog: _Catalog, key: Name) -> set[tuple[object, ...]]:
    """Only what is the relation's own. Its constraints' numbers, say, depend on other tables."""
    return {
        tuple(map(row.get, ("table_oid", "view_oid", "column_name", "sql", "comment")))
        for rows in catalog.get(key, {}).values()
        for row in rows
    }


def _rows(cursor: Cursor, function: str) -> list[_Row]:
    cursor.execute(f"FROM {function}() WHERE database_name = '{CATALOG_NAME}'")
    names = [name for name, *_ in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def _read_catalog(cursor: Cursor, kinds: Iterable[str]) -> _Catalog:
    found: _Catalog = defaultdict(lambda: defaultdict(list))
    for kind in kinds:
        for row in _rows(cursor, f"duckdb_{kind}"):
            if not row.get("internal"):
                name = row.get("table_name") or row["view_name"]
                found[fold(row["schema_name"]), fold(name)][kind].append(row)
    return dict(found)


def _schemas(cursor: Cursor) -> dict[str, str]:
    schemas = {}
    for row in _rows(cursor, "duckdb_schemas"):
        name = row["schema_name"]
        if row["parent_schema"]:
            raise UnsupportedError("a schema cannot be inside another")
        if fold(name) in SYSTEM_SCHEMAS or fold(name) == CATALOG_NAME:
            raise InvalidError(f"the name {name} is reserved, and no schema can have it")
        schemas[fold(name)] = name
    return schemas


def _relation(cursor: Cursor, rows: dict[str, list[_Row]]) -> Relation:
    for view in rows["views"]:
        names = view["schema_name"], view["view_name"]
        return View(*names, view["sql"], query="", columns=(), comment=view["comment"])
    (found,) = rows["tables"]
    if len(rows["columns"]) > COLUMNS_MAX:
        raise UnsupportedError(f"a table can have {COLUMNS_MAX:,} columns at most")
    table = Table(
        found["schema_name"],
        found["table_name"],
        found["sql"],
        comment=found["comment"],
        id=uuid.uuid4().hex,
        columns=(),
        next_column_id=len(rows["columns"]) + 1,
    )
    types = _seam.bind(cursor, f"FROM {table.quoted}").types
    columns = (_column(row, type_) for row, type_ in zip(rows["columns"], types, strict=True))
    table = replace(table, columns=tuple(columns))

    checks, indexes = [], []
    for row in rows["constraints"]:
        if (kind := row["constraint_type"]) == "CHECK":
            checks.append(row["expression"])
        elif kind in ("PRIMARY KEY", "UNIQUE"):
            indexes.append(Index(tuple(at + 1 for at in row["constraint_column_indexes"]), kind))
        elif kind != "NOT NULL":
            raise UnsupportedError(f"WattDB cannot enforce a {kind} constraint")
    indexes += (_index(table, row) for row in rows["indexes"])
    return replace(table, checks=tuple(checks), indexes=tuple(indexes))


def _column(row: _Row, type_: Any) -> Column:
    name = row["column_name"]
    if row["is_generated"]:
        raise UnsupportedError(f"{name} is a generated column, which WattDB does not have")
    return Column(
        id=row["column_index"],
        name=name,
        type=str(type_),
        collation=_seam.collation(type_) or "",
        nullable=row["is_nullable"],
        default=row["column_default"] or "NULL",
        comment=row["comment"],
    )


def _index(table: Table, row: _Row) -> Index:
    statement = Phrase.of(row["sql"])
    statement.until("(")
    columns = []
    for item in statement.bracketed().split():
        while inside := item.unbracketed():
            item = inside
        column = table.column_named(item.path()[-1])
        if item or column is None:
            raise UnsupportedError("an index takes columns, and no other expressions")
        columns.append(column.id)
    return Index(
        tuple(columns),
        "UNIQUE" if row["is_unique"] else "INDEX",
        row["index_name"],
        row["sql"],
        row["comment"],
    )
