import pytest

import wattdb
from tests.monitoring.web_client import Web
from wattdb.local import LocalCluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(tmp_path_factory.mktemp("cluster"), storage=2, policy="static") as cluster:
        yield cluster


@pytest.fixture
def web(cluster):
    return Web(cluster)


@pytest.fixture
def cursor(cluster):
    with wattdb.connect(cluster.url) as connection, connection.cursor() as cursor:
        yield cursor
