import os
import subprocess
import sys
from itertools import count

import pytest

import wattdb
from wattdb.local import LocalCluster

_schemas = count()


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    with LocalCluster(tmp_path_factory.mktemp("cluster"), storage=2, policy="static") as cluster:
        yield cluster.url


@pytest.fixture
def schema(url):
    """The name of a schema that is this test's alone."""
    name = f"client_{os.getpid()}_{next(_schemas)}"
    with wattdb.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute(f"CREATE SCHEMA {name}")
        yield name
        cursor.execute(f"DROP SCHEMA {name} CASCADE")


@pytest.fixture
def connection(url, schema):
    with wattdb.connect(url) as connection:
        connection.adbc_current_db_schema = schema
        yield connection


@pytest.fixture
def cursor(connection):
    with connection.cursor() as cursor:
        yield cursor


@pytest.fixture
def command(url, tmp_path):
    """Runs `wattdb` in the test's directory."""

    def run(*arguments, stdin=b""):
        done = subprocess.run(
            [sys.executable, "-m", "wattdb", *map(str, arguments)],
            env=os.environ | {"WATTDB_URL": url},
            cwd=tmp_path,
            input=stdin,
            capture_output=True,
        )
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    return run
