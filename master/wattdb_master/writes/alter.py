"""Changing a table's definition. Columns keep their ids, so most changes rewrite no row."""

import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace

from wattdb_common.errors import UnsupportedError
from wattdb_common.quoting import quote_name, quote_text
from wattdb_master.catalog.buckets import INTEGER_BITS
from wattdb_master.catalog.definitions import Column, Table
from wattdb_master.writes.apply import apply_changes
from wattdb_master.writes.clauses import DEFAULT
from wattdb_master.writes.constraints import check_stored_not_null
from wattdb_master.writes.context import Asker, Context
from wattdb_master.writes.layouts import Options, changed_layout, read_options
from wattdb_master.writes.phrases import Phrase
from wattdb_master.writes.rehearsal import rehearse
from wattdb_master.writes.selections import as_stored, cast
from wattdb_master.writes.unique_keys import check_keys

# A value of any other type is cast back from its text unchanged.
_CHANGED_BY_TEXT = re.compile(r"\b(UNION|VARIANT|GEOMETRY)\b")


@dataclass(frozen=True)
class Retyping:
    column: str
    using: str


def alter_table(context: Context, statement: Phrase) -> None:
    rest = statement.copy()
    rest.expect("alter table")
    optional, path = rest.accept("if exists"), rest.path()
    if optional and not context.definitions.resolve(path, context.statement.settings.search_path):
        return
    if rest.starts_with("set ("):
        rest.expect("set")
        _set_options(context, context.table(path), read_options(rest.bracketed()))
        return
    old, retyping = context.table(path), _read_retyping(rest)
    rehearsed = rehearse(context, str(statement)).new
    if isinstance(rehearsed, Table):
        change_table(context, old, rehearsed, retyping)
    elif retyping and retyping.using:
        _rewrite(context, old, old, _retyped(old, old, retyping))


def change_table(
    context: Context, old: Table, rehearsed: Table, retyping: Retyping | None = None
) -> None:
    new = _with_ids_of(old, rehearsed)
    before = {column.id for column in old.columns}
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
    if widened := _widened(old, new, retyping):
        marked = (replace(c, widened=True) if c is widened else c for c in new.columns)
        new = replace(new, columns=tuple(marked))
    else:
        rewritten |= _retyped(old, new, retyping)
    if rewritten:
        _rewrite(context, old, new, rewritten)
        return

    context.redefine(old, new)
    keys = {key.columns for key in new.unique_keys} - {key.columns for key in old.unique_keys}
    required = _required(new) - _required(old)

    def check(asker: Asker) -> None:
        table = asker.snapshot.definitions.tables.get(new.id)
        if table and asker.snapshot.contents_of(table).rows:
            for column_id in required & _required(table):
                check_stored_not_null(asker, table, table.column(column_id))
            check_keys(asker, table, [key for key in table.unique_keys if key.columns in keys])

    check(context.asker)
    context.check_at_commit(check)


def _required(table: Table) -> set[int]:
    return {column.id for column in table.columns if not column.nullable}


def _read_retyping(rest: Phrase) -> Retyping | None:
    if not rest.accept("alter column", "alter"):
        return None
    column = rest.name()
    if not rest.accept("type", "set data type", "set type"):
        return None
    rest.until("using")
    return Retyping(column, str(rest.clause("using")))


def _set_options(context: Context, old: Table, options: Options) -> None:
    new = replace(old, layout=changed_layout(old, old.layout, options))
    if replace(new.layout, copies=old.layout.copies) == old.layout:
        context.redefine(old, new)
    else:
        _rewrite(context, old, new, {})


def _with_ids_of(old: Table, new: Table) -> Table:
    """One statement adds, drops or renames one column at most."""
    if len(new.columns) == len(old.columns):
        earlier: list[Column | None] = list(old.columns)
    else:
        earlier = [old.column_named(column.name) for column in new.columns]
    columns = tuple(
        replace(column, id=was.id, missing=was.missing, widened=was.widened)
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
    is_volatile = Phrase.of(column.default).calls(context.queries.mirror.functions.volatile)
    if is_volatile or _CHANGED_BY_TEXT.search(column.type):
        return None
    ((text,),) = context.cursor.sql(f"SELECT CAST({cast(DEFAULT, column)} AS VARCHAR)").fetchall()
    return "NULL" if text is None else quote_text(text)


def _widened(old: Table, new: Table, retyping: Retyping | None) -> Column | None:
    """An integer keeps its order, bucket and bounds in a wider type, so it is cast when read."""
    column = new.column_named(retyping.column) if retyping and not retyping.using else None
    if column is None:
        return None
    bits_before, bits = (INTEGER_BITS.get(each.type) for each in (old.column(column.id), column))
    return column if bits_before and bits and bits_before < bits else None


def _retyped(old: Table, new: Table, retyping: Retyping | None) -> dict[int, str]:
    """The values of the column whose type the statement changes, if it does."""
    if retyping:
        column = new.column_named(retyping.column)
        assert column
        return {column.id: cast(retyping.using or quote_name(column.name), column)}
    types = {column.id: column.declared_type for column in old.columns}
    if any(types.get(c.id, c.declared_type) != c.declared_type for c in new.columns):
        raise UnsupportedError("to change a struct's fields, use ALTER COLUMN ... TYPE ... USING")
    return {}


def _rewrite(context: Context, old: Table, new: Table, values: Mapping[int, str]) -> None:
    """Copy the rows into what is, to the store, another table."""
    every = [values.get(column.id) or quote_name(column.name) for column in new.columns]
    select = f"SELECT {as_stored(new, every)} FROM {old.quoted}"
    columns = tuple(replace(column, missing="NULL", widened=False) for column in new.columns)
    new, before = replace(new, id=uuid.uuid4().hex, columns=columns), context.asker
    context.redefine(old, new)
    apply_changes(context, new, before.rows(select))
