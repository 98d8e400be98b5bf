"""What the planner knows of DuckDB's functions, and which of them SQL may call."""

import re
from dataclasses import dataclass

from wattdb_common.engine.duck import Cursor

PURE_TABLE_FUNCTIONS = frozenset(
    {
        "generate_series",
        "icu_calendar_names",
        "json_each",
        "json_tree",
        "pg_timezone_names",
        "range",
        "repeat",
        "repeat_row",
        "test_all_types",
        "unnest",
    }
)
CATALOG_TABLE_FUNCTIONS = frozenset(
    {
        "duckdb_columns",
        "duckdb_constraints",
        "duckdb_databases",
        "duckdb_functions",
        "duckdb_indexes",
        "duckdb_keywords",
        "duckdb_schemas",
        "duckdb_sequences",
        "duckdb_tables",
        "duckdb_types",
        "duckdb_views",
        "pragma_collations",
        "pragma_show",
        "pragma_table_info",
        "pragma_version",
    }
)
# These bind SQL that they are given as text, or change the engine's state.
FORBIDDEN_FUNCTIONS = frozenset({"json_serialize_plan", "setseed", "write_log"})

_CLOCKS = {
    "age",
    "current_date",
    "current_localtime",
    "current_localtimestamp",
    "current_time",
    "current_timestamp",
    "get_current_time",
    "get_current_timestamp",
    "localtime",
    "localtimestamp",
    "now",
    "today",
    "transaction_timestamp",
    "txid_current",
}
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Functions:
    aggregates: frozenset[str]
    volatile: frozenset[str]
    """These may give another value for each row."""
    unrepeatable: frozenset[str]
    """These may give another value in each statement, as the volatile ones and clocks do."""

    @staticmethod
    def of(cursor: Cursor) -> "Functions":
        rows = cursor.execute(
            "SELECT DISTINCT function_name, function_type, stability, macro_definition "
            "FROM duckdb_functions()"
        ).fetchall()
        # `error` is marked volatile only so that it is not folded.
        volatile = {name for name, _, stability, _ in rows if stability == "VOLATILE"} - {"error"}
        macros = [(name, set(_WORD.findall(body.lower()))) for name, _, _, body in rows if body]

        def with_macros(names: set[str]) -> frozenset[str]:
            while more := {name for name, words in macros if words & names} - names:
                names = names | more
            return frozenset(names)

        return Functions(
            aggregates=frozenset(name for name, kind, _, _ in rows if kind == "aggregate"),
            volatile=with_macros(volatile),
            unrepeatable=with_macros(volatile | _CLOCKS),
        )
