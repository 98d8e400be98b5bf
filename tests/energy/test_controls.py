"""The limits that an operator sets hold, whatever the policy wants."""

import math
from datetime import time

import pytest

from tests.energy.story import HOUR_S, Story, asleep, needs, node
from wattdb_common.errors import InvalidError
from wattdb_master.energy.controls import MinimumAwake
from wattdb_master.energy.policies import POLICY_NAMES, Decision, Policy, load_policy

MASTER_AND_SWITCH_W = 26 + 20
TWO_OF_FOUR_W = MASTER_AND_SWITCH_W + 2 * 26 + 2 * 2.5


@pytest.mark.parametrize("policy", POLICY_NAMES)
def test_the_power_cap_holds_under_any_load(policy):
    story = Story("s1", "s2", "s3", "s4", policy=policy, power_cap_w=TWO_OF_FOUR_W).wait(10)
    for _ in range(40):
        story.load(4, 2)
        assert story.states.count("asleep") >= 2
    assert len(story.awake) == 2


def test_under_a_cap_one_node_makes_way_for_another_that_a_query_needs():
    story = asleep("s1", "s2", "s3", "s4", policy="static", power_cap_w=TWO_OF_FOUR_W)
    sleeper = next(name for name in story.specs if name not in story.awake)
    query = story.query(on=needs(sleeper))
    story.wait(10)
    assert query.nodes == (sleeper,)
    assert story.states.count("asleep") == 2


def test_a_query_that_cannot_fit_under_the_cap_is_refused_with_the_reason():
    story = asleep("s1", "s2", "s3", "s4", power_cap_w=TWO_OF_FOUR_W)
    query = story.query(on=needs("s1", "s2", "s3"))
    assert "power cap of 103 W" in query.refusal


def test_the_weekly_schedule_keeps_nodes_awake_in_office_hours():
    office = MinimumAwake(2, "storage", ("mon", "fri"), time(8), time(18))
    night = MinimumAwake(1, "processing", ("sun",), time(22), time(2))
    story = Story("s1", "s2", "s3", "p1", minimum_awake=(office, night)).wait(600)
    awake = {}
    for hour in range(8 * 24):
        if story.awake:
            awake[hour] = len(story.awake)
        story.wait(HOUR_S)
    days = {day * 24 + hour: 2 for day in (0, 4, 7) for hour in range(8, 18)}
    assert awake == days | dict.fromkeys([0, 1, 166, 167, 168, 169], 1)


def test_pins_outrank_the_policy_until_they_are_lifted():
    story = asleep("s1", "s2")
    story.pin("s2", "awake")
    assert story.wait(HOUR_S).states == "asleep awake"
    story.pin("s2", "auto")
    assert story.wait(90).states == "asleep asleep"

    story = Story("s1", "s2", policy="static")
    story.pin("s1", "asleep")
    story.load(3, 30)
    assert story.states == "asleep awake"


def test_a_node_pinned_asleep_wakes_briefly_for_data_that_only_it_holds():
    story = Story("s1", "s2", policy="static")
    story.pin("s1", "asleep")
    query = story.wait(10).query(on=needs("s1"))
    assert story.wait(10).states == "asleep awake"
    assert query.nodes == ("s1",)


def rare_queries(story, hours):
    for _ in range(hours * 60):
        story.query(0.1)
        story.wait(60)


def test_nodes_take_turns_and_none_outruns_its_wear_budget():
    story = asleep("s1", "s2", "s3")
    rare_queries(story, hours=5)
    assert 48 < min(story.wakes.values()) <= max(story.wakes.values()) <= 12 + 5 * 12


def test_a_spinning_disk_is_woken_far_less_often():
    story = asleep(node("s1", spinning_disk=True))
    rare_queries(story, hours=5)
    assert story.wakes["s1"] <= 1 + 5


def test_a_node_that_nothing_could_wake_is_never_suspended():
    assert asleep(node("s1", can_wake=False), "s2").states == "awake asleep"


class JustTwo(Policy):
    def decide(self, pool, now):
        return Decision(2, 2, "two will do")


class Broken(Policy):
    def decide(self, pool, now):
        return 1 / 0


class Nonsense(Policy):
    def decide(self, pool, now):
        return Decision(1, 1, "", review_s=math.nan)


def test_a_users_own_policy_is_obeyed():
    story = asleep("s1", "s2", "s3", policy="tests.energy.test_controls:JustTwo")
    assert len(story.awake) == 2
    assert story.transitions[-1].reason == "two will do"


@pytest.mark.parametrize("policy", [Broken, Nonsense, Policy])
def test_a_failing_policy_keeps_every_node_awake_and_says_so(policy):
    story = asleep("s1", "s2", policy=policy)
    query = story.query()
    assert story.wait(5).states == "awake awake"
    assert query.latency_s == 1
    assert f"policy {policy.__name__} failed" in story.warnings[0]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("thrifty", "give one of adaptive, static"),
        ("nowhere:Policy", "No module named 'nowhere'"),
        ("json:loads", "must be a subclass"),
    ],
)
def test_a_policy_that_cannot_be_loaded_is_named(name, cause):
    with pytest.raises(InvalidError, match=cause):
        load_policy(name)
