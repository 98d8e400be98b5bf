from itertools import count

import pytest

from tests.sql.oracle import Twins
from wattdb.local import LocalCluster

_schemas = count()


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    """Each storage node holds its own third of a sharded table."""
    directory = tmp_path_factory.mktemp("cluster")
    options = {"storage": 3, "processing": 2, "copies": 1, "threads": 1, "policy": "static"}
    with LocalCluster(directory, **options) as running:
        yield running


@pytest.fixture
def twins(cluster):
    made = Twins(cluster.url, f"twins_{next(_schemas)}")
    yield made
    made.close()
