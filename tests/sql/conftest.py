from itertools import count

import pytest

from tests.sql.oracle import Twins
from wattdb.local import LocalCluster

SHOP = [
    """CREATE TABLE sale (id INTEGER, shelf INTEGER, store SMALLINT, units INTEGER,
        clerk VARCHAR COLLATE NOCASE, size ENUM('small', 'medium', 'large'), wait INTERVAL,
        sold TIMESTAMPTZ) WITH (shard_by = 'id', sort_by = 'sold')""",
    """INSERT INTO sale SELECT i - 200, i % 13, nullif(i % 5, 0), nullif(i * 11 % 19, 0),
        ['ada', 'ADA', 'bo'][i % 3 + 1], ['small', 'medium', 'large'][i % 8 % 3 + 1],
        to_seconds(i), TIMESTAMPTZ '2026-03-28 00:00:00+00' + to_hours(i) FROM range(600) t(i)""",
    "CREATE TABLE refund (sale_id BIGINT, amount DECIMAL(8, 2)) WITH (shard_by = 'sale_id')",
    "INSERT INTO refund SELECT nullif(i * 3 - 150, 0), i * 0.75 FROM range(200) t(i)",
    "CREATE TABLE store (id INTEGER, town VARCHAR) WITH (replicated = true)",
    "INSERT INTO store SELECT i, 'town ' || i FROM range(1, 101) t(i)",
    "CREATE VIEW busy AS SELECT shelf, sum(units) AS units FROM sale GROUP BY shelf",
]

_schemas = count()


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    """Each storage node holds its own third of a sharded table."""
    directory = tmp_path_factory.mktemp("cluster")
    options = {"storage": 3, "processing": 2, "copies": 1, "threads": 1, "policy": "static"}
    with LocalCluster(directory, **options) as running:
        yield running


@pytest.fixture(scope="package")
def shop(cluster):
    """Tables that no test changes."""
    made = Twins(cluster.url, "shop")
    made.run(*SHOP)
    yield made
    made.close()


@pytest.fixture
def twins(cluster):
    made = Twins(cluster.url, f"twins_{next(_schemas)}")
    yield made
    made.close()
