"""Answers to Flight SQL's questions about the catalog, in the shapes that it specifies."""

from contextlib import closing
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from google.protobuf.message import Message

from wattdb_common.errors import CancelledError, WattError
from wattdb_common.proto import flight_sql_pb2 as sql
from wattdb_common.quoting import quote_name, quote_text
from wattdb_master.connections import capabilities, sql_types
from wattdb_master.connections.commands import misplaced

if TYPE_CHECKING:
    from wattdb_master.session import Session


def _required(name: str, data_type: pa.DataType) -> pa.Field:
    return pa.field(name, data_type, nullable=False)


_TEXT = pa.string()
_PLACE = [("catalog_name", _TEXT), ("db_schema_name", _TEXT)]
_TABLES = pa.schema([*_PLACE, _required("table_name", _TEXT), _required("table_type", _TEXT)])
_FOREIGN_KEYS = pa.schema(
    [
        *(
            pa.field(f"{side}_{name}_name", _TEXT, nullable=name in ("catalog", "db_schema"))
            for side in ("pk", "fk")
            for name in ("catalog", "db_schema", "table", "column")
        ),
        _required("key_sequence", pa.int32()),
        ("fk_key_name", _TEXT),
        ("pk_key_name", _TEXT),
        _required("update_rule", pa.uint8()),
        _required("delete_rule", pa.uint8()),
    ]
)
_SCHEMAS: dict[type[Message], pa.Schema] = {
    sql.CommandGetSqlInfo: capabilities.SCHEMA,
    sql.CommandGetXdbcTypeInfo: sql_types.SCHEMA,
    sql.CommandGetCatalogs: pa.schema([_required("catalog_name", _TEXT)]),
    sql.CommandGetDbSchemas: pa.schema([_PLACE[0], _required("db_schema_name", _TEXT)]),
    sql.CommandGetTables: _TABLES,
    sql.CommandGetTableTypes: pa.schema([_required("table_type", _TEXT)]),
    sql.CommandGetPrimaryKeys: pa.schema(
        [
            *_PLACE,
            _required("table_name", _TEXT),
            _required("column_name", _TEXT),
            _required("key_sequence", pa.int32()),
            ("key_name", _TEXT),
        ]
    ),
    sql.CommandGetExportedKeys: _FOREIGN_KEYS,
    sql.CommandGetImportedKeys: _FOREIGN_KEYS,
    sql.CommandGetCrossReference: _FOREIGN_KEYS,
}


def schema_of(command: Message) -> pa.Schema:
    if isinstance(command, sql.CommandGetTables) and command.include_schema:
        return _TABLES.append(_required("table_schema", pa.binary()))
    if type(command) not in _SCHEMAS:
        raise misplaced(command)
    return _SCHEMAS[type(command)]


def answer(command: Message, session: Session) -> pa.Table:
    rows: list[dict[str, Any]] = []
    match command:
        case sql.CommandGetSqlInfo():
            return capabilities.table(command.info)
        case sql.CommandGetXdbcTypeInfo():
            rows = sql_types.rows(command.data_type if command.HasField("data_type") else None)
        case sql.CommandGetCatalogs():
            rows = _rows(session, "SELECT current_database() AS catalog_name")
        case sql.CommandGetDbSchemas():
            rows = _rows(
                session,
                f"""SELECT catalog_name, schema_name AS db_schema_name
                FROM information_schema.schemata WHERE {_conditions(command)} ORDER BY ALL""",
            )
        case sql.CommandGetTables():
            rows = _tables(command, session)
        case sql.CommandGetTableTypes():
            rows = [{"table_type": "TABLE"}, {"table_type": "VIEW"}]
        case sql.CommandGetPrimaryKeys():
            rows = _rows(
                session,
                f"""SELECT database_name AS catalog_name, schema_name AS db_schema_name, table_name,
                    constraint_name AS key_name,
                    generate_subscripts(constraint_column_names, 1) AS key_sequence,
                    unnest(constraint_column_names) AS column_name
                FROM duckdb_constraints()
                WHERE constraint_type = 'PRIMARY KEY' AND table_name = {quote_text(command.table)}
                    AND {_conditions(command)} ORDER BY ALL""",
            )
    return pa.Table.from_pylist(rows, schema_of(command))


def _rows(session: Session, query: str) -> list[dict[str, Any]]:
    with closing(session.execute(query)) as result:
        return [row for batch in result for row in batch.to_pylist()]


def _conditions(command: Message) -> str:
    """The command's filters, as SQL over the columns of its answer."""
    templates = {
        "catalog": "catalog_name = {}",
        "db_schema": "db_schema_name = {}",
        "db_schema_filter_pattern": r"db_schema_name ILIKE {} ESCAPE '\'",
        "table_name_filter_pattern": r"table_name ILIKE {} ESCAPE '\'",
    }
    conditions = [
        templates[field.name].format(quote_text(value))
        for field, value in command.ListFields()
        if field.name in templates
    ]
    return " AND ".join(["catalog_name = current_database()", *conditions])


def _tables(command: sql.CommandGetTables, session: Session) -> list[dict[str, Any]]:
    place = "table_catalog AS catalog_name, table_schema AS db_schema_name, table_name"
    tables = _rows(
        session,
        f"""SELECT {place}, if(table_type = 'VIEW', 'VIEW', 'TABLE') AS table_type
        FROM information_schema.tables WHERE {_conditions(command)} ORDER BY ALL""",
    )
    if command.table_types:
        wanted = {name.upper().removeprefix("BASE ") for name in command.table_types}
        tables = [table for table in tables if table["table_type"] in wanted]
    if command.include_schema:
        columns = _rows(
            session,
            f"""SELECT {place}, column_name, data_type, is_nullable, numeric_precision,
                numeric_scale, column_comment AS column_comment
            FROM information_schema.columns WHERE {_conditions(command)}""",
        )
        details = {(c["db_schema_name"], c["table_name"], c["column_name"]): c for c in columns}
        for table in tables:
            schema = _table_schema(session, table["db_schema_name"], table["table_name"], details)
            table["table_schema"] = schema.serialize().to_pybytes()
    return tables


def _table_schema(
    session: Session, schema: str, table: str, details: dict[tuple[str, str, str], dict[str, Any]]
) -> pa.Schema:
    try:
        fields = session.describe(f"FROM {quote_name(schema)}.{quote_name(table)}").schema
    except CancelledError:
        raise
    except WattError:
        # A view whose table has been dropped must not hide the other tables.
        return pa.schema([])
    return pa.schema(
        _described(field, details.get((schema, table, field.name))) for field in fields
    )


def _described(field: pa.Field, column: dict[str, Any] | None) -> pa.Field:
    if column is None:
        return field
    facts = {
        "CATALOG_NAME": column["catalog_name"],
        "DB_SCHEMA_NAME": column["db_schema_name"],
        "TABLE_NAME": column["table_name"],
        "TYPE_NAME": column["data_type"],
        "PRECISION": column["numeric_precision"],
        "SCALE": column["numeric_scale"],
        "REMARKS": column["column_comment"],
    }
    labels = {f"ARROW:FLIGHT:SQL:{k}": str(fact) for k, fact in facts.items() if fact is not None}
    return field.with_nullable(column["is_nullable"] == "YES").with_metadata(
        {**(field.metadata or {}), **labels}
    )
