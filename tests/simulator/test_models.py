"""The simulator's arithmetic, against sums done by hand, and the policies within it."""

import pytest

from wattdb_bench.simulator import loads
from wattdb_bench.simulator.model import ClusterModel, Kind, Query
from wattdb_bench.simulator.run import simulate
from wattdb_common.profiles import load_profile
from wattdb_master.energy.controls import Controls
from wattdb_master.energy.policies import load_policy
from wattdb_master.energy.power import proportionality

ATOM, PI5 = load_profile("atom"), load_profile("pi5")


def run(model, queries, policy="static", seconds=0, target_s=None):
    return simulate(model, queries, load_policy(policy), Controls(target_s), seconds)


def test_always_on_costs_idle_power_plus_the_work():
    outcome = run(ClusterModel(ATOM, 3), [Query(10, 2.0), Query(10, 3.0)], seconds=100)
    assert outcome.joules == pytest.approx(100 * (22 + 20 + 3 * 22) + 5 * (26 - 22))
    assert outcome.floor_joules == pytest.approx(100 * (22 + 20 + 3 * 2.5) + 5 * (26 - 2.5))
    assert outcome.latencies_s == [2, 3]


def test_a_wake_and_a_suspend_cost_their_time_at_peak_power():
    model = ClusterModel(ATOM, 1)
    quiet = run(model, [], "idle-timeout", 2000)
    one_query = run(model, [Query(1000, 1.0)], "idle-timeout", 2000)
    extra = (3 + 1 + 2) * (26 - 2.5) + 120 * (22 - 2.5)
    assert one_query.joules - quiet.joules == pytest.approx(extra)
    assert one_query.latencies_s == [3 + 1]


def test_a_board_that_powers_off_wakes_with_a_cold_buffer():
    scan = Kind(read_bytes=500_000_000)
    outcome = run(ClusterModel(PI5, 1), [Query(1000, 1, scan), Query(1030, 1, scan)], "adaptive")
    assert outcome.latencies_s == [1, 20 + 5 + 1]


def test_one_copy_needs_every_node_and_pays_for_spreading():
    outcome = run(ClusterModel(ATOM, 4, copies=1), [Query(1000, 4.0)], "adaptive")
    assert sum(outcome.wakes.values()) == 4
    assert outcome.latencies_s == [pytest.approx(3 + 1.15)]


def test_a_slow_link_keeps_work_off_the_processing_nodes():
    sorts = [Query(0, 2.0, Kind("sort", False, 0.9, 20_000_000)) for _ in range(60)]
    fast, slow = (ClusterModel(ATOM, 1, 3, link_bytes_per_s=speed) for speed in (117e6, 1e6))
    assert run(fast, sorts).seconds < 50
    assert run(slow, sorts).seconds == pytest.approx(120)


def test_generated_load_has_the_rate_and_work_that_it_claims():
    queries = list(loads.poisson_queries([600] * 60 + [0] * 5))
    assert len(queries) == pytest.approx(36_000, rel=0.02)
    assert sum(query.work_s for query in queries) / len(queries) == pytest.approx(1, rel=0.02)
    assert max(query.work_s for query in queries) == 5
    assert queries[-1].second < 3600


def test_proportionality_is_one_for_a_line_through_zero_and_zero_if_flat():
    assert proportionality([(0, 0), (0.5, 50), (1, 100)]) == 1
    assert proportionality([(0, 100), (1, 100)]) == 0


@pytest.mark.parametrize(("profile", "target_s", "share"), [(ATOM, 10, 0.25), (PI5, 30, 0.5)])
def test_adaptive_wastes_far_less_than_any_rival_and_is_on_time(profile, target_s, share):
    queries = list(loads.poisson_queries(loads.sudden_crowds(120, seed=5), seed=5))
    ours, *rivals = (
        run(ClusterModel(profile, 9), queries, policy, target_s=target_s)
        for policy in ("adaptive", "threshold", "hpa", "idle-timeout")
    )
    assert ours.waste_watts <= share * min(rival.waste_watts for rival in rivals)
    assert ours.on_time(target_s) >= 0.99
    assert max(ours.wakes.values()) <= 12 + 2 * 12


def test_a_thousand_nodes_follow_a_crowd():
    queries = [Query(600 + number / 200, 1.0) for number in range(4000)]
    outcome = run(ClusterModel(ATOM, 1000), queries, "adaptive", target_s=10)
    assert outcome.on_time(10) >= 0.99
    assert 100 < sum(outcome.wakes.values()) < 400
