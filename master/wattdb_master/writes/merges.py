"""MERGE, as a union of three queries: rows that match, and each side's rows that do not.

Each has only its own side's columns in scope, as DuckDB's MERGE does.
"""

from collections.abc import Sequence

from wattdb_common.quoting import quote_name, quote_text
from wattdb_master.catalog.contents import ROW_ID
from wattdb_master.catalog.definitions import Table
from wattdb_master.planner import syntax
from wattdb_master.writes.clauses import Merge, MergeAction
from wattdb_master.writes.context import Context
from wattdb_master.writes.selections import (
    ACTION,
    assigned,
    columns_named,
    inserted,
    target_of,
)

MERGE_ERROR = "Merge error condition"

_SOURCE = '"merge source"'


def select_merge(context: Context, merge: Merge, *, distinct: bool) -> str:
    target, everything = target_of(merge), f"SELECT * FROM {merge.source}"
    by_when: dict[str, list[MergeAction]] = {}
    for action in merge.actions:
        by_when.setdefault(action.when, []).append(action)

    source, shared, alias = merge.source, "", _alias(context, everything)
    if alias and len(by_when) > 1:
        # Evaluated twice, a source with a LIMIT or a volatile value could give other rows.
        source, shared = f"{_SOURCE} AS {alias}", f"WITH {_SOURCE} AS MATERIALIZED ({everything})"
    source_names: list[str] = []
    if any(each.verb in ("update", "insert") and each.values is None for each in merge.actions):
        source_names = [name for name, _ in context.columns(f"{merge.ctes} {everything}")]
    source_columns = [
        (name, f"{alias}.{quote_name(name)}" if alias else quote_name(name))
        for name in source_names
    ]

    joins = {
        "matched": f"{source} JOIN {target.source}",
        "not matched": f"{source} ANTI JOIN {target.source}",
        "not matched by source": f"{target.source} ANTI JOIN {source if alias else f'({source})'}",
    }
    branches = []
    for when, actions in by_when.items():
        cases = " ".join(
            f"WHEN ({action.condition or 'true'}) THEN {_outcome(merge, action, source_columns)}"
            for action in actions
        )
        # As one struct, so that a volatile condition is tested once.
        nothing = _packed(merge.table, "NULL", _nulls(merge.table))
        row_id = "CAST(NULL AS BIGINT)" if when == "not matched" else target.row_id
        select = f"SELECT {row_id}, CASE {cases} ELSE {nothing} END FROM {joins[when]} {merge.join}"
        once = f"DISTINCT ON ({ROW_ID}) " if distinct and when == "matched" else ""
        branches.append(
            f"(SELECT {once}{ROW_ID}, outcome.* FROM ({select}) AS branch({ROW_ID}, outcome) "
            f"WHERE outcome.{ACTION} IS NOT NULL)"
        )
    return f"{merge.ctes} SELECT * FROM ({shared} {' UNION ALL '.join(branches)})"


def _alias(context: Context, everything: str) -> str | None:
    """The name under which the source's columns are known. A join has several, and so None."""
    source = syntax.parse(context.cursor, everything)["from_table"]
    if source["type"] == "JOIN":
        return None
    function = source.get("function", {}).get("function_name")
    return quote_name(
        source.get("alias") or source.get("table_name") or function or "unnamed_subquery"
    )


def _outcome(merge: Merge, action: MergeAction, source_columns: list[tuple[str, str]]) -> str:
    table, target = merge.table, target_of(merge)
    verb = quote_text(action.verb.upper())
    if action.verb == "do nothing":
        return _packed(table, "NULL", _nulls(table))
    if action.verb == "error":
        return _packed(table, f"error({_message(action)})", _nulls(table))
    if action.verb == "delete":
        return _packed(table, verb, target.updated({}) if merge.returning else _nulls(table))
    names = [name for name, _ in source_columns] if action.by_name else action.columns
    columns = table.columns if names is None else columns_named(table, names)
    values = [value for _, value in source_columns] if action.values is None else action.values
    new = assigned(columns, values)
    row = target.updated(new) if action.verb == "update" else inserted(table, new)
    return _packed(table, verb, row)


def _message(action: MergeAction) -> str:
    condition = f" AND ({action.condition})" if action.condition else ""
    message = quote_text(f"{MERGE_ERROR} WHEN {action.when.upper()}{condition}")
    given = action.values[0] if action.values else ""
    return f"concat({message}, ': ', {given})" if given else message


def _nulls(table: Table) -> list[str]:
    return [f"CAST(NULL AS {column.type})" for column in table.columns]


def _packed(table: Table, verb: str, values: Sequence[str]) -> str:
    pairs = zip(table.columns, values, strict=True)
    fields = ", ".join(f"{column.stored_name} := {value}" for column, value in pairs)
    return f"struct_pack({ACTION} := CAST({verb} AS VARCHAR), {fields})"
