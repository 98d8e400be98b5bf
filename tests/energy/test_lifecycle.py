"""Nodes that are slow, deaf, busy or lost, and a master that restarts."""

import math

import pytest

from tests.energy.story import HOUR_S, Story, asleep, needs
from wattdb_master.energy import messages


def test_a_node_passes_through_every_state_and_each_step_has_a_reason():
    story = asleep("s1")
    story.query()
    story.wait(5)
    assert [(each.to_state, each.reason) for each in story.transitions[2:]] == [
        ("draining", "not needed at a load of 0.00 nodes"),
        ("suspending", "not needed at a load of 0.00 nodes"),
        ("asleep", "not needed at a load of 0.00 nodes"),
        ("waking", "a query needs it"),
        ("awake", "a query needs it"),
    ]


def test_heartbeats_do_not_keep_a_node_awake():
    story = Story("s1")
    while story.states == "awake":
        assert story.now < 90
        story.tell(messages.NodeLoad("s1", 0.02))
        story.wait(0.5)


def test_a_sleeping_cluster_asks_for_no_ticks():
    assert asleep("s1", "s2", "p1").governor.next_tick_s == math.inf


def test_unread_results_keep_their_node_awake_but_block_nobody():
    story = Story("s1")
    unread = story.query(0.1, takes_s=math.inf)
    assert story.wait(HOUR_S).awake == ["s1"]
    assert story.query().started_s == story.now
    story.release(unread)
    assert story.wait(90).states == "asleep"


def test_a_drain_that_does_not_end_is_undone():
    story = Story("s1", "s2", policy="static")
    write = story.hold(needs("s1"))
    story.pin("s1", "asleep")
    assert story.wait(30).states == "draining awake"
    assert story.wait(40).states == "awake awake"
    story.release(write)
    assert story.wait(90).states == "asleep awake"


def test_upkeep_holds_an_awake_node_but_wakes_none():
    story = Story("s1")
    compaction = story.hold(needs("s1"), wake=False)
    assert story.wait(600).states in ("awake", "draining")
    story.release(compaction)
    assert story.wait(90).states == "asleep"
    assert story.hold(needs("s1"), wake=False).refusal
    assert story.states == "asleep"


def test_a_query_that_meets_a_suspend_waits_for_its_end_and_then_wakes_the_node():
    story = Story("s1")
    while story.states != "suspending":
        story.wait(0.1)
    query = story.query(1.0)
    story.wait(10)
    assert query.latency_s == pytest.approx(2 + 3 + 1, abs=0.1)


def test_another_copy_serves_when_a_wake_fails_and_the_node_is_tried_again():
    story = asleep("s1", "s2")
    story.deaf.add("s1")
    query = story.query()
    story.wait(20)
    assert query.nodes == ("s2",)
    assert story.states == "down awake"
    story.deaf.clear()
    assert story.wait(600).states == "asleep asleep"


def test_a_query_fails_rather_than_skip_a_shard_whose_node_will_not_wake():
    story = asleep("s1", "s2")
    story.deaf.add("s2")
    queries = [story.query(on=needs("s1", "s2")) for _ in range(3)]
    story.wait(30)
    for query in queries:
        assert query.nodes == ()
        assert "s2 is down (did not wake" in query.refusal


def test_a_node_that_wakes_after_it_was_given_up_is_not_left_running():
    story = asleep("s1", "s2")
    story.wake_s["s1"] = 25.0
    story.query()
    assert story.wait(20).states.startswith("down")
    assert story.wait(6).states.startswith("awake")
    assert story.wait(600).states == "asleep asleep"


@pytest.mark.parametrize("after_s", [0, 1, 5, 34.5, 35.5, 60])
def test_a_master_that_restarts_at_any_moment_strands_no_node(after_s):
    story = asleep("s1", "s2")
    story.release(story.query(on=needs("s1", "s2"), takes_s=math.inf))
    story.wait(after_s).start_master()
    query = story.query(on=needs("s1", "s2"))
    assert story.wait(600).states == "asleep asleep"
    assert query.latency_s < 15
