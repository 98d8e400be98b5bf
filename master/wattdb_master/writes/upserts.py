"""INSERT ... ON CONFLICT, as a query that pairs each offered row with the row that has its key."""

from wattdb_common.quoting import quote_name
from wattdb_master.catalog.contents import ROW_ID
from wattdb_master.catalog.definitions import Column, Table
from wattdb_master.writes.clauses import Assignments, Insert, OnConflict
from wattdb_master.writes.selections import (
    as_stored,
    assigned_by_name,
    columns_named,
    target_of,
)

_OFFERED = '"offered rows"'


def conflict_keys(table: Table, on_conflict: OnConflict) -> list[list[Column]]:
    if on_conflict.key is not None:
        return [columns_named(table, on_conflict.key)]
    keys = dict.fromkeys(index.columns for index in table.unique_keys)
    return [[table.column(column_id) for column_id in key] for key in keys]


def conflict_assignments(insert: Insert, given: list[Column]) -> Assignments | None:
    """None if a conflict changes nothing."""
    assert insert.on_conflict
    if not insert.on_conflict.replaces:
        return insert.on_conflict.assignments
    columns = given or insert.table.columns
    return [(column.name, f"excluded.{quote_name(column.name)}") for column in columns]


def select_upsert(insert: Insert, offered: str, assignments: Assignments | None) -> str:
    assert insert.on_conflict
    table, target = insert.table, target_of(insert)
    keys = conflict_keys(table, insert.on_conflict)
    for key in keys:
        offered = f"SELECT DISTINCT ON ({identity(key)}) * FROM ({offered})"
    # No name here may hide one of the table's. So `excluded` is a struct, not a relation.
    named = [f"{c.collated(c.stored_name)} AS {_offered_name(c)}" for c in table.columns]
    if assignments is not None:
        fields = (f"{quote_name(c.name)} := {c.collated(c.stored_name)}" for c in table.columns)
        named.append(f"struct_pack({', '.join(fields)}) AS excluded")
    sources = f"(SELECT {', '.join(named)} FROM ({offered})) AS {_OFFERED}"
    matches = [" AND ".join(f"{target.value(c)} = {_offered_name(c)}" for c in key) for key in keys]
    new = [_offered_name(column) for column in table.columns]

    if assignments is None:
        free = (f"NOT EXISTS (SELECT 1 FROM {target.source} WHERE {match})" for match in matches)
        select = f"SELECT {as_stored(table, new)} FROM {sources} WHERE {' AND '.join(free)}"
        return f"{insert.ctes} {select}"

    updated = target.updated(assigned_by_name(table, assignments))
    values = [
        f"CASE WHEN {target.row_id} IS NULL THEN {offer} ELSE {update} END"
        for offer, update in zip(new, updated, strict=True)
    ]
    select = (
        f"SELECT {target.row_id}, {', '.join(values)} "
        f"FROM {sources} LEFT JOIN {target.source} ON {matches[0]}"
    )
    if condition := insert.on_conflict.condition:
        select += f" WHERE CASE WHEN {target.row_id} IS NULL THEN true ELSE ({condition}) END"
    names = ", ".join([ROW_ID, *(column.stored_name for column in table.columns)])
    return f"{insert.ctes} SELECT * FROM ({select}) AS changes({names})"


def _offered_name(column: Column) -> str:
    return f'"offered {column.id}"'


def identity(key: list[Column]) -> str:
    """What two offered rows share if they conflict. A key with a NULL conflicts with none."""
    parts = [column.collated(column.stored_name) for column in key]
    if nulls := [f"{column.stored_name} IS NULL" for column in key if column.nullable]:
        parts.append(f"CASE WHEN {' OR '.join(nulls)} THEN uuid() END")
    return ", ".join(parts)
