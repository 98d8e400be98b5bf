"""The rows of sys.definitions: SQL that declares the database again, placement included."""

import pyarrow as pa

from wattdb_common.quoting import quote_name
from wattdb_master.catalog.definitions import DEFAULT_SCHEMA, Table, View
from wattdb_master.catalog.snapshot import Definitions

_SCHEMA = pa.schema(dict.fromkeys(["kind", "schema_name", "name", "sql", "id"], pa.string()))


def definitions_table(definitions: Definitions) -> pa.Table:
    """In an order in which they can be run."""
    rows: list[tuple[str | None, ...]] = [
        ("schema", name, None, f"CREATE SCHEMA IF NOT EXISTS {quote_name(name)};", None)
        for name in definitions.schemas.values()
        if name != DEFAULT_SCHEMA
    ]
    for table in sorted(definitions.tables.values(), key=lambda table: table.key):
        create, *rest = table.statements
        sql = _script([create.rstrip(";") + _options(table), *rest])
        rows.append(("table", table.schema, table.name, sql, table.id))
    views = {
        relation.key: relation
        for _, view in sorted(definitions.relations.items())
        if isinstance(view, View)
        for relation in [*definitions.mentioned_in(view.query), view]
        if isinstance(relation, View)
    }
    rows += [("view", v.schema, v.name, _script(v.statements), None) for v in views.values()]
    return pa.Table.from_pylist(
        [dict(zip(_SCHEMA.names, row, strict=True)) for row in rows], _SCHEMA
    )


def _options(table: Table) -> str:
    layout, key = table.layout, table.shard_key
    options = []
    if layout.kind == "sharded":
        options.append(f"shard_by = {quote_name(key.name)}" if key else "replicated = false")
    elif layout.kind == "replicated":
        options.append("replicated = true")
    if layout.sort_by:
        names = (quote_name(table.column(each).name) for each in layout.sort_by)
        options.append(f"sort_by = ({', '.join(names)})")
    if layout.copies:
        options.append(f"copies = {layout.copies}")
    return f" WITH ({', '.join(options)})" if options else ""


def _script(statements: list[str]) -> str:
    return "\n".join(f"{statement.rstrip(';')};" for statement in statements)
