"""What the default policy does, one situation at a time."""

import pytest

from tests.energy.story import HOUR_S, Story, asleep, needs, node

NINE = [f"s{number}" for number in range(1, 10)]
SORT = {"work_s": 2.0, "offload_work_s": 1.8, "offload_bytes": 10**7}


@pytest.mark.parametrize("target_s", [None, 10])
def test_an_idle_cluster_is_asleep_within_90_seconds(target_s):
    story = Story("s1", "s2", "p1", latency_target_s=target_s)
    story.query()
    assert story.wait(90).states == "asleep asleep asleep"


def test_without_a_target_a_query_starts_one_wake_at_once():
    story = asleep("s1", "s2", "p1")
    query = story.query(1.0)
    assert story.states == "waking asleep asleep"
    story.wait(10)
    assert query.latency_s == pytest.approx(3 + 1)


def test_patient_queries_wait_to_share_one_wake():
    story = asleep("s1", "s2")
    queries = []
    for _ in range(4):
        queries.append(story.query(latency_target_s=300))
        assert story.wait(50).states == "asleep asleep"
    story.wait(300)
    assert max(query.latency_s for query in queries) <= 300
    assert sum(story.wakes.values()) == 1


def test_a_patient_query_rides_on_the_wake_of_an_urgent_one():
    story = asleep("s1", "s2")
    patient = story.query(latency_target_s=HOUR_S)
    story.wait(20)
    urgent = story.query()
    story.wait(10)
    assert urgent.latency_s < 6
    assert patient.nodes == urgent.nodes


def test_work_queues_on_one_node_while_it_can_still_end_in_time():
    story = asleep(*NINE, latency_target_s=10)
    story.query()
    story.wait(10)
    queries = [story.query(0.5) for _ in range(6)]
    story.wait(10)
    assert max(query.latency_s for query in queries) <= 10
    assert sum(story.wakes.values()) == 1


def test_a_crowd_wakes_several_nodes_at_once_and_each_takes_work_as_it_comes_up():
    story = asleep(*NINE, latency_target_s=10)
    queries = [story.query(1.0) for _ in range(30)]
    assert story.wait(1).states.count("waking") >= 5
    story.wait(20)
    assert max(query.latency_s for query in queries) <= 10


def test_a_load_that_climbs_past_the_whole_cluster_meets_a_short_queue():
    story, queries = asleep(*NINE[:6], latency_target_s=10), []
    for nodes, seconds in [*((step / 2, 8) for step in range(1, 12)), (8, 8), (3, 30)]:
        for _ in range(round(2 * nodes * seconds)):
            queries.append(story.query(0.5))
            story.wait(0.5 / nodes)
    story.wait(20)
    assert max(query.latency_s for query in queries) <= 10


@pytest.mark.parametrize("target_s", [None, 10])
def test_steady_load_settles_near_the_nodes_that_it_needs(target_s):
    story = Story(*NINE, latency_target_s=target_s)
    story.load(2.5, 600)
    awake = []
    for _ in range(60):
        story.load(2.5, 30)
        awake.append(len(story.awake))
    assert 2 <= sum(awake) / len(awake) <= 5
    assert max(story.wakes.values()) <= 12 + 12 * story.now / HOUR_S


def even_load(nodes, seconds):
    """The story of such a load, and the lengths of the sleeps that begin once it has settled."""
    story, asleep_since_s, sleeps_s = Story(*NINE, latency_target_s=10), {}, []
    while story.now < seconds:
        story.query(nodes / 2)
        seen = len(story.transitions)
        for each in story.wait(0.5).transitions[seen:]:
            if each.to_state == "suspending" and story.now > 300:
                asleep_since_s[each.node] = story.now
            elif each.to_state == "waking" and asleep_since_s:
                sleeps_s.append(story.now - asleep_since_s.popitem()[1])
    return story, sleeps_s


def test_a_steady_load_that_fills_its_nodes_leaves_them_alone():
    story, sleeps_s = even_load(3.0, 2000)
    assert len(story.awake) == 3
    assert len(sleeps_s) <= 1


@pytest.mark.parametrize("nodes", [1.2, 2.5, 2.8, 6.5])
def test_between_whole_nodes_every_sleep_repays_its_wake(nodes):
    story, sleeps_s = even_load(nodes, 2000)
    assert min(sleeps_s) > story.governor.nodes["s1"].break_even_s


def test_a_wake_that_is_slower_than_its_profile_is_learnt_and_started_earlier():
    story = asleep("s1", latency_target_s=20)
    story.wake_s["s1"] = 9.0
    latencies_s = []
    for _ in range(8):
        query = story.query(0.1)
        latencies_s.append(story.wait(HOUR_S) and query.latency_s)
    assert latencies_s[0] > 20 > latencies_s[-1]


def test_late_answers_make_it_start_earlier_whatever_their_cause():
    story = asleep("s1", "s2", "s3", latency_target_s=30)
    latencies_s = []
    for _ in range(20):
        query = story.query(0.1, takes_s=9.0)
        story.wait(120)
        latencies_s.append(query.latency_s)
    assert latencies_s[0] > 30 > max(latencies_s[10:])


def test_a_node_stays_awake_when_no_wake_could_meet_the_target():
    story = asleep(node("s1", "pi5"), node("s2", "pi5"), latency_target_s=5)
    assert len(story.awake) == 1


def test_queries_that_leave_no_time_for_a_wake_keep_no_node_awake_once_they_stop():
    story = asleep("s1", "p1", "p2", latency_target_s=10)
    story.load(0.3, 300, **SORT | {"work_s": 8.0, "offload_work_s": 7.0})
    assert story.wait(240).awake == []


def test_the_efficient_node_of_a_mixed_cluster_wakes_first_and_sleeps_last():
    story = asleep("s1", node("s2", "n100", cores=4.0), "s3", latency_target_s=10)
    query = story.query()
    story.wait(HOUR_S)
    assert query.nodes == ("s2",)

    story = Story("s1", node("s2", "n100", cores=4.0), "s3", latency_target_s=10)
    story.load(0.5, 300)
    assert story.awake == ["s2"]


def test_a_query_too_large_for_one_node_in_its_target_wakes_more():
    story = asleep(*NINE, latency_target_s=30)
    query = story.query(60.0, splittable=True)
    story.wait(40)
    assert 2 < len(query.nodes) < 9
    assert query.latency_s <= 30


def test_only_the_holders_of_the_data_are_woken():
    story = asleep("s1", "s2", "s3", "s4")
    story.query(on=needs("s2", "s3 s4"))
    assert story.states == "asleep waking waking asleep"


def test_sorts_wake_processing_nodes_which_sleep_afterwards():
    story = asleep("s1", "p1", "p2", "p3", latency_target_s=10)
    queries = story.load(1.2, 120, **SORT)
    assert len(story.awake) >= 3
    assert sum(len(query.nodes) == 2 for query in queries) > len(queries) / 2
    assert story.wait(120).states == "asleep asleep asleep asleep"


@pytest.mark.parametrize("query", [{}, SORT | {"offload_bytes": 10**9}], ids=["scan", "wide rows"])
def test_work_that_is_cheapest_at_the_data_wakes_no_processing_node(query):
    story = asleep("s1", "p1", "p2", latency_target_s=10)
    story.load(1.5, 60, **query)
    assert story.wakes == {"s1": 1, "p1": 0, "p2": 0}
