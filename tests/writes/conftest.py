import pytest

from tests.writes.client import Client
from wattdb.local import LocalCluster


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    directory = tmp_path_factory.mktemp("writes")
    with LocalCluster(directory, storage=3, processing=0, threads=1) as cluster:
        cluster.admin.configure(wakes_per_hour=1_000_000)
        yield cluster


@pytest.fixture
def client(cluster):
    """The database is empty again after the test."""
    with Client(cluster.url) as client:
        yield client
    with Client(cluster.url) as client:
        for (schema,) in client.all("SELECT schema_name FROM duckdb_schemas() WHERE NOT internal"):
            if schema not in ("main", "sys"):
                client.count(f'DROP SCHEMA "{schema}" CASCADE')
        listed = "SELECT table_name, table_type FROM information_schema.tables"
        for name, kind in client.all(f"{listed} WHERE table_schema = 'main'"):
            client.count(f'DROP {kind.split()[-1]} "{name}"')
