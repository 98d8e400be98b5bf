"""Runs each statement on WattDB and on one DuckDB, and compares what they do."""

import re
import warnings

import duckdb
import pytest

from wattdb_common.errors import ConstraintError, WattError
from wattdb_common.quoting import quote_name

_OPTIONS = re.compile(r" WITH \((shard_by|replicated|sort_by|copies)\b[^)]*\)")
_COUNTED = re.compile(r"\b(INSERT|UPDATE|DELETE|TRUNCATE|MERGE)\b")
_TABLES = "SELECT schema_name, table_name, sql FROM duckdb_tables() WHERE schema_name <> 'sys'"


class OracleGaveUpError(Exception):
    """DuckDB cannot mix some kinds of statement in one transaction, which WattDB can."""


class Oracle:
    def __init__(self, ours):
        self.ours = ours
        self.duck = duckdb.connect(config={"threads": 1})
        self.duck.execute(
            "ATTACH ':memory:' AS wattdb (STORAGE_VERSION 'latest'); USE wattdb; DETACH memory"
        )

    def run(self, sql):
        """Returns DuckDB's error, if it gave one."""
        print(sql)
        has_rows = sql.startswith("SELECT") or " RETURNING " in sql
        run = self.ours.rows if has_rows else self.ours.count
        try:
            # Unlike `sql`, `execute` gives the count of rows changed. It warns of an extra copy.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                expected = self.duck.execute(_OPTIONS.sub("", sql)).to_arrow_table()
        except duckdb.TransactionException as error:
            raise OracleGaveUpError(str(error)) from None
        except duckdb.Error as error:
            _check_refusal(run, sql, error)
            return error
        found = run(sql)
        if has_rows:
            assert found.schema.names == expected.schema.names, found.schema
            assert found.schema.types == expected.schema.types, found.schema
            assert _sorted(found) == _sorted(expected), _sorted(found)[:20]
        elif _COUNTED.search(sql):
            assert found == expected[0][0].as_py(), found
        return None

    def compare_tables(self, context=""):
        tables = sorted(self.duck.execute(_TABLES).fetchall())
        assert _sorted(self.ours.rows(_TABLES)) == sorted(map(repr, tables)), context
        for schema, name, _ in tables:
            sql = f"SELECT COLUMNS(*)::VARCHAR FROM {quote_name(schema)}.{quote_name(name)}"
            expected = _sorted(self.duck.sql(sql).to_arrow_table())
            assert _sorted(self.ours.rows(sql)) == expected, f"{name} after {context}"


def statements_of(script):
    """Each with whether it is meant to fail."""
    lines = script.read_text().splitlines()
    pairs = zip(["", *lines], lines, strict=False)
    return [(line, before == "-- error") for before, line in pairs if line != "-- error"]


def _check_refusal(run, sql, expected):
    with pytest.raises(WattError) as raised:
        run(sql)
    # Where both an index and a row forbid an ALTER, DuckDB names the row and WattDB the index.
    if isinstance(expected, duckdb.ConstraintException) and "Dependency" not in str(raised.value):
        assert raised.type is ConstraintError, raised.value
    assert "internal error" not in str(raised.value).lower(), sql


def _sorted(table):
    return sorted(map(repr, zip(*(column.to_pylist() for column in table.columns), strict=True)))
