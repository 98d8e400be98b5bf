"""A cluster and one DuckDB that are given the same statements, and must agree."""

import math
import re
from decimal import Decimal

import duckdb
import pyarrow as pa

import wattdb

_PLACEMENT = re.compile(r"\s+WITH \((shard_by|replicated|copies|sort_by)[^)]*\)")
_OWN_SETTING = re.compile(r"SET (placement|debug_plan_seed|result_cache)", re.IGNORECASE)


class Twins:
    def __init__(self, url, schema):
        self.connection = wattdb.connect(url)
        self.cursor = self.connection.cursor()
        self.duck = duckdb.connect()
        self.schema = schema
        self.run(f"CREATE SCHEMA {schema}")
        self.run(f"USE {schema}")
        self.run("SET result_cache = false")

    def close(self):
        self.cursor.execute(f"DROP SCHEMA {self.schema} CASCADE")
        self.cursor.close()
        self.connection.close()

    def run(self, *statements):
        for sql in statements:
            self.cursor.execute(sql)
            if not _OWN_SETTING.match(sql):
                self.duck.execute(_PLACEMENT.sub("", sql))

    def ask(self, sql, parameters=None):
        self.cursor.execute(sql, parameters)
        return self.cursor.fetch_arrow_table()

    def rows(self, sql, parameters=None):
        return _rows(self.ask(sql, parameters))

    def plan(self, sql):
        return self.rows(f"EXPLAIN {sql}")[0][1]

    def check(self, sql, parameters=None, *, ordered=False):
        expected = self.duck.sql(sql, params=parameters).to_arrow_table()
        assert_same(self.ask(sql, parameters), expected, ordered, sql)

    def check_on_any_plan(self, sql, *, ordered=False):
        try:
            for placement, seed in [
                ("auto", "DEFAULT"),
                ("auto", 1),
                ("auto", 2),
                ("processing", 3),
            ]:
                self.run(f"SET placement = '{placement}'; SET debug_plan_seed = {seed}")
                self.check(sql, ordered=ordered)
        finally:
            self.run("SET placement = 'auto'; RESET debug_plan_seed")


def assert_same(found, expected, ordered, sql):
    assert found.schema.names == expected.schema.names, sql
    assert found.schema.types == expected.schema.types, sql
    one, other = _rows(found), _rows(expected)
    if not ordered:
        one, other = (sorted(rows, key=lambda row: repr(_rough(row))) for rows in (one, other))
    assert len(one) == len(other), f"{len(one)} rows, not {len(other)}: {sql}"
    for row, wanted in zip(one, other, strict=True):
        assert _close(row, wanted), f"{row}, not {wanted}: {sql}"


def _rows(table: pa.Table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _rough(value):
    if isinstance(value, list | tuple):
        return [_rough(each) for each in value]
    if isinstance(value, float):
        return f"{round(value, 6) + 0.0:.5g}"
    return value.normalize() if isinstance(value, Decimal) else value


def _close(one, other):
    """Floating-point sums depend on the order in which they are added up."""
    if isinstance(one, float) and isinstance(other, float):
        both_nan = math.isnan(one) and math.isnan(other)
        return both_nan or math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-7)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_close, one, other, strict=False))
    return one == other
