"""Changing a table's definition. Columns keep their ids, so most changes rewrite no row."""

import re
import uuid
from collections.abc import Mapping
from dataclasses import replace

from wattdb_common.errors import ConflictError, NotFoundError, UnsupportedError
from wattdb_common.quoting import quote_name, quote_text
from wattdb_master.catalog.definitions import Column, Table
from wattdb_master.catalog.snapshot import Snapshot
from wattdb_master.writes.apply import apply_changes
from wattdb_master.writes.clauses import DEFAULT
from wattdb_master.writes.constraints import check_stored_not_null
from wattdb_master.writes.context import Context
from wattdb_master.writes.layouts import changed_layout, read_options
from wattdb_master.writes.phrases import Phrase
from wattdb_master.writes.selections import as_stored, cast
from wattdb_master.writes.unique_keys import check_stored_keys

# A value of any other type is cast back from its text unchanged.
_CHANGED_BY_TEXT = re.compile(r"\b(UNION|VARIANT|GEOMETRY)\b")


def alter_table(context: Context, old: Table, rehearsed: Table, statement: Phrase) -> None:
    new = _with_ids_of(old, rehearsed)
    before = {column.id: column for column in old.columns}
    rewritten: dict[int, str] = {}
    for column in new.columns:
        if column.id not in before:
            context.check(f"SELECT {column.default}")
            if (missing := _constant(context, column)) is None:
                rewritten[column.id] = cast(DEFAULT, column)
            else:
                with_value = replace(column, missing=missing)
                new = replace(
                    new, columns=tuple(with_value if c is column else c for c in new.columns)
                )
    rewritten |= _retyped(old, new, statement.copy())
    if rewritten:
        _rewrite(context, old, new, rewritten)
        return

    context.redefine(old, new)
    keys = [key for key in new.unique_keys if key not in old.unique_keys]
    required = [
        column
        for column in new.columns
        if not column.nullable and (column.id not in before or before[column.id].nullable)
    ]
    if context.snapshot.contents_of(new).rows:
        for column in required:
            check_stored_not_null(context, new, column)
        check_stored_keys(context, new, keys)
    if keys or required:
        _require_no_other_writes(context, new)


def set_options(context: Context, rest: Phrase) -> bool:
    """Run ALTER TABLE ... SET (...), if that is what follows ALTER TABLE."""
    optional = rest.accept("if exists")
    path = rest.path()
    if not (rest.accept("set") and rest.starts_with("(")):
        return False
    options = read_options(rest.bracketed())
    try:
        old = context.table(path)
    except NotFoundError:
        if optional:
            return True
        raise
    new = replace(old, layout=changed_layout(old, old.layout, options))
    if replace(new.layout, copies=old.layout.copies) == old.layout:
        context.redefine(old, new)
    else:
        _rewrite(context, old, new, {})
    return True


def _with_ids_of(old: Table, new: Table) -> Table:
    """One statement adds, drops or renames one column at most."""
    if len(new.columns) == len(old.columns):
        earlier: list[Column | None] = list(old.columns)
    else:
        earlier = [old.column_named(column.name) for column in new.columns]
    columns = tuple(
        replace(column, id=was.id, missing=was.missing)
        if was
        else replace(column, id=old.next_column_id)
        for column, was in zip(new.columns, earlier, strict=True)
    )
    ids = [column.id for column in columns]
    indexes = (replace(i, columns=tuple(ids[at - 1] for at in i.columns)) for i in new.indexes)
    layout = replace(
        old.layout,
        shard_by=old.layout.shard_by if old.layout.shard_by in ids else None,
        sort_by=tuple(column_id for column_id in old.layout.sort_by if column_id in ids),
    )
    return replace(
        new,
        id=old.id,
        columns=columns,
        next_column_id=old.next_column_id + (None in earlier),
        indexes=tuple(indexes),
        layout=layout,
    )


def _constant(context: Context, column: Column) -> str | None:
    """SQL for a new column's value in the rows that are there, if that is the same in all."""
    if column.default == "NULL":
        return "NULL"
    is_volatile = Phrase.of(column.default).calls(context.workbench.functions.volatile)
    if is_volatile or _CHANGED_BY_TEXT.search(column.type):
        return None
    ((text,),) = context.cursor.sql(f"SELECT CAST({cast(DEFAULT, column)} AS VARCHAR)").fetchall()
    return "NULL" if text is None else quote_text(text)


def _retyped(old: Table, new: Table, statement: Phrase) -> dict[int, str]:
    """The values of the column whose type the statement changes, if it does."""
    types = {column.id: column.declared_type for column in old.columns}
    changed = [c for c in new.columns if types.get(c.id, c.declared_type) != c.declared_type]
    if statement.accept("alter table"):
        statement.accept("if exists")
        statement.path()
        if statement.accept("alter"):
            statement.accept("column")
            column = new.column_named(statement.name())
            statement.until("using")
            if column and (using := statement.clause("using")):
                return {column.id: cast(str(using), column)}
            return {column.id: cast(quote_name(column.name), column) for column in changed}
    if changed:
        raise UnsupportedError("to change a struct's fields, use ALTER COLUMN ... TYPE ... USING")
    return {}


def _rewrite(context: Context, old: Table, new: Table, values: Mapping[int, str]) -> None:
    """Copy the rows into what is, to the store, another table."""
    every = [values.get(column.id) or quote_name(column.name) for column in new.columns]
    select = f"SELECT {as_stored(new, every)} FROM {old.quoted}"
    columns = tuple(replace(column, missing="NULL") for column in new.columns)
    new, before = replace(new, id=uuid.uuid4().hex, columns=columns), context.snapshot
    context.redefine(old, new)
    apply_changes(context, new, context.queries.rows(select, before, context.statement))


def _require_no_other_writes(context: Context, table: Table) -> None:
    """The rows that others add meanwhile have not been checked."""

    def check(snapshot: Snapshot) -> None:
        raise ConflictError(f"another transaction changed {table.label} while it was altered")

    context.transaction.before_commit(check)
