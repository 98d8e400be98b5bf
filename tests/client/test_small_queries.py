"""The short cuts that keep a small query and the command quick."""

import random
import subprocess
import sys

import duckdb

from wattdb_master.catalog.buckets import INTEGER_SCHEME, bucket_sql, integer_bucket


def test_the_master_finds_a_key_in_the_bucket_where_sql_puts_it():
    draw = random.Random(0)
    keys = [0, 2147483647, -2147483647, *(draw.randint(-(2**n), 2**n) for n in range(127))]
    query = f"SELECT {bucket_sql('key', INTEGER_SCHEME)} FROM unnest(?::HUGEINT[]) t(key)"
    found = duckdb.execute(query, [list(map(str, keys))]).fetchall()
    assert found == [(integer_bucket(key),) for key in keys]


def test_the_command_imports_none_of_the_slow_modules(url):
    command = [sys.executable, "-X", "importtime", "-m", "wattdb", "sql", "--url", url, "SELECT 1"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "duckdb" in imported
    # An import that is refused is listed too, so NumPy and pandas are told by their insides.
    slow = {"grpc", "numpy._core", "pandas.core", "prompt_toolkit", "pyarrow.compute", "rich"}
    assert not imported & slow
