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
# The export has already turned a collation into a call, such as `lower`, wherever these need one.
_BLIND_TO_COLLATION = {
    *("||", "~~", "!~~", "any_value", "arg_max", "arg_min", "concat", "contains", "count"),
    *("date_part", "date_trunc", "dense_rank", "error", "first", "lag", "lead", "length", "list"),
    *("lower", "nfc_normalize", "prefix", "rank", "row_number", "strftime", "string_agg"),
    *("strip_accents", "substr", "substring", "suffix", "upper"),
    *("+", "-", "max", "md5", "min"),
}
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Functions:
    aggregates: frozenset[str]
    volatile: frozenset[str]
    """These may give another value for each row."""
    unrepeatable: frozenset[str]
    """These may give another value in each statement, as the volatile ones and clocks do."""
    blind_to_collation: frozenset[str]
    """These give the same value whatever the collation of their arguments."""

    @staticmethod
    def of(cursor: Cursor) -> Functions:
        rows = cursor.execute(
            "SELECT DISTINCT function_name, function_type, stability, macro_definition "
            "FROM duckdb_functions()"
        ).fetchall()
        textless = cursor.execute(
            "SELECT function_name FROM duckdb_functions() GROUP BY ALL "
            "HAVING starts_with(function_name, 'icu_collate_') OR NOT bool_or(regexp_matches("
            "concat(parameter_types::VARCHAR, varargs), 'VARCHAR|ANY|NULL|\\b[A-Z]\\b'))"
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
            blind_to_collation=frozenset({name for (name,) in textless} | _BLIND_TO_COLLATION),
        )
