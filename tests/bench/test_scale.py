"""From a few live rounds to the size at which a cluster wins, and to a thousand nodes."""

import subprocess
import sys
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


# In a process of its own, since the pacer's signal is also pytest-timeout's.
PACE_WITH_SIGNALS_ELSEWHERE = """
import multiprocessing, os, signal, threading
from concurrent.futures import ProcessPoolExecutor
from wattdb_bench.scale.single import pace_until_done

threading.Thread(target=threading.Event().wait, daemon=True).start()
with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
    pid = child.submit(os.getpid).result()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
    work = child.submit(sum, range(20_000_000))
    pace_until_done(work, pid, 0.8)
    print(work.result())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="pacing needs Linux")
def test_paced_work_ends_though_no_signal_interrupts_the_pacing_thread():
    printed = subprocess.check_output([sys.executable, "-c", PACE_WITH_SIGNALS_ELSEWHERE])
    assert int(printed) == sum(range(20_000_000))
