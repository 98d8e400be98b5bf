"""From a few live rounds to the size at which a cluster wins, and to a thousand nodes."""

from operator import attrgetter

import pytest

from wattdb_bench.scale import projection
from wattdb_bench.scale.benchmark import wins_from
from wattdb_bench.scale.rounds import Round, Size
from wattdb_common.profiles import load_profile

SECONDS = attrgetter("seconds")


def size(scale, duckdb_s=1.0, cluster_s=1.0):
    """Ten queries. A further node adds 2% and 4 ms to each, and 1 ms to the master's 10 ms."""
    rounds = [
        Round(
            1 + more, cluster_s, 0, 10 * (scale + more * (0.02 * scale + 0.004)), 0.1 + more / 100
        )
        for more in (0, 3)
    ]
    return Size(scale, 0, [scale] * 10, Round(1, duckdb_s, 0, 0), rounds)


def test_the_size_at_which_the_cluster_wins_is_interpolated():
    assert wins_from([size(1, 1, 2), size(100, 2, 1)], SECONDS) == pytest.approx(10)
    assert wins_from([size(1, 2, 1), size(100, 2, 1)], SECONDS) == 1
    assert wins_from([size(1, 2, 1), size(100, 1, 2)], SECONDS) is None


def test_the_fitted_model_gives_back_the_costs_and_finds_the_masters_limit(monkeypatch):
    monkeypatch.setattr(projection, "NODE_COUNTS", (1, 4, 200))
    sizes = [size(0.1), size(0.3), size(1)]
    model = projection.fit_model(sizes, load_profile("atom"), cores=1)
    fitted = model.repeated_share, model.task_s, model.master_query_s, model.master_task_s
    assert fitted == pytest.approx((0.02, 0.004, 0.01, 0.001))

    projected = projection.project(model, sizes[-1])
    one, four, _ = projected.rounds[1]
    assert one.seconds == pytest.approx(10 * 1.01)
    assert one.joules == pytest.approx((42 + 22) * one.seconds + 4 * 10)
    assert four.cpu_s == pytest.approx(sizes[-1].cluster[-1].cpu_s)
    assert projected.master_limit_nodes == pytest.approx(100)
    assert projected.queries_per_s == pytest.approx({1: 1, 4: 4, 200: 100}, rel=0.05)
