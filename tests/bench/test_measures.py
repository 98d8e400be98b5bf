import time
from collections import Counter
from dataclasses import replace
from random import Random
from unittest.mock import MagicMock

import pytest

from wattdb_bench.energy.costs import MeasuredCosts
from wattdb_bench.energy.loads import Arrival, Load, draw_arrivals, rise_and_fall, trace_load
from wattdb_bench.energy.measures import Yardstick, least_work_share
from wattdb_bench.energy.prediction import predict_joules
from wattdb_bench.energy.replay import Recording, Request, Sample, replay
from wattdb_bench.testbed import Node
from wattdb_bench.tpch.queries import draw_queries
from wattdb_common.errors import InvalidError
from wattdb_common.profiles import Profile

BOARD = Profile("board", idle_w=20, peak_w=30, asleep_w=2, wake_s=3, suspend_s=2, switch_w=10)
QUERIES = draw_queries(1, Random(0))
NODES = [Node(f"storage-{number}", "storage", 0.5, "board") for number in (1, 2)]
YARDSTICK = Yardstick(
    BOARD, [BOARD] * 2, MeasuredCosts({q.name: 0.25 for q in QUERIES}, 0.5), latency_target_s=2
)
RECORDING = Recording(
    [
        Sample(second, 0, 500 + 60 * second, 0, second // 5, [], 7 + second / 20)
        for second in range(11)
    ],
    [Request("Q1", 1, 0.5), Request("Q2", 2, 1.0), Request("Q3", 3, 4.0), Request("Q4", 8, None)],
)


def test_waste_is_the_energy_above_the_floor():
    measures = YARDSTICK.measure(RECORDING)
    floor_joules = (20 + 10 + 2 * 2) * 10 + (30 - 2) * 3 * 0.5
    assert (measures.joules, measures.floor_joules) == (600, floor_joules)
    assert measures.waste_watts == (600 - floor_joules) / 10
    assert (measures.joules_per_query, measures.wakes) == (200, 2)


def test_the_floor_counts_no_more_work_than_the_cheapest_run_did():
    dear = replace(RECORDING, requests=RECORDING.requests[:1])
    idle = replace(RECORDING, requests=[])
    assert least_work_share(YARDSTICK.costs, [dear, idle]) == 1
    share = least_work_share(YARDSTICK.costs, [dear, RECORDING])
    floor_joules = replace(YARDSTICK, work_share=share).measure(RECORDING).floor_joules
    assert floor_joules == pytest.approx((20 + 10 + 2 * 2) * 10 + (30 - 2) * 0.5 / 0.5)


def test_a_query_that_is_never_answered_is_late_and_flatters_no_percentile():
    measures = YARDSTICK.measure(RECORDING)
    assert (measures.on_time, measures.unanswered) == (0.5, 1)
    assert (measures.latency_p50_s, measures.latency_p99_s) == (1.0, None)


def test_arrivals_that_a_stall_keeps_from_being_sent_are_unanswered(monkeypatch):
    def stalled(rig, nodes, started_at):
        return Sample(time.monotonic() - started_at + 60, 0, 0, 0, 0, [], 0)

    monkeypatch.setattr("wattdb_bench.energy.replay.take_sample", stalled)
    recording = replay(MagicMock(), 1, [Arrival(5, QUERIES[0])], 15, lambda *_: None)
    assert recording.requests == [Request(QUERIES[0].name, 5, None)]


def test_a_stretch_is_credited_with_the_queries_answered_in_it():
    measures = YARDSTICK.measure(RECORDING, 4, 8)
    assert (measures.joules, measures.queries, measures.queries_per_s) == (240, 0, 0.25)


def test_arrivals_follow_the_load_with_an_even_mix():
    arrivals = draw_arrivals(Load(10, [100, 0, 200]), QUERIES, seed=1)
    per_slot = Counter(arrival.second // 10 for arrival in arrivals)
    assert [per_slot[slot] for slot in range(4)] == pytest.approx([1000, 0, 2000, 0], rel=0.1)
    per_query = Counter(arrival.query for arrival in arrivals).values()
    assert max(per_query) - min(per_query) <= 1
    assert arrivals == draw_arrivals(Load(10, [100, 0, 200]), QUERIES, seed=1)


def test_the_built_in_load_starts_and_ends_quiet():
    load = rise_and_fall(90).scaled_to(0.8)
    assert (load.seconds, load.queries_per_s[0], load.queries_per_s[-1]) == (90, 0, 0)
    assert max(load.queries_per_s) == pytest.approx(0.8, rel=0.01)


def test_a_trace_keeps_its_speed_and_is_scaled_to_the_part_replayed(tmp_path):
    file = tmp_path / "trace.csv"
    file.write_text("minute,requests\n0,0\n1,10\n2,20\n3,900\n")
    assert trace_load(file, 180) == Load(60, [0, 10 / 60, 20 / 60])
    assert trace_load(file, 180).scaled_to(0.5) == Load(60, [0, 0.25, 0.5])
    with pytest.raises(InvalidError, match="no requests"):
        trace_load(file, 60)


def test_a_prediction_covers_the_run_and_not_the_hour_before_it():
    assert predict_joules(NODES, YARDSTICK, "static", [], 10) == pytest.approx((30 + 2 * 20) * 10)
    assert predict_joules(NODES, YARDSTICK, "hpa", [], 10) == pytest.approx((30 + 20 + 2) * 10)


def test_there_is_no_prediction_for_a_run_that_ends_with_work_undone():
    arrivals = draw_arrivals(Load(10, [40]), QUERIES, seed=0)
    assert predict_joules(NODES, YARDSTICK, "static", arrivals, 12) is None
