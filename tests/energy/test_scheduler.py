"""When each query starts, and where."""

import pytest

from tests.energy.story import Story, needs, node
from wattdb_master.energy import messages

GIB = 2**30


def always_on(*nodes, **options):
    return Story(*nodes, policy="static", **options)


def test_a_lone_query_is_spread_and_under_load_each_runs_whole():
    story = always_on("s1", "s2", "s3")
    assert story.query(splittable=True).nodes == ("s1", "s2", "s3")
    queries = [story.query(splittable=True) for _ in range(30)]
    story.wait(60)
    assert all(len(query.nodes) == 1 for query in queries[:-3])


@pytest.mark.parametrize("work_s", [0.002, 0.025])
def test_a_tiny_query_is_not_spread(work_s):
    assert always_on("s1", "s2").query(work_s, splittable=True).nodes == ("s1",)


def test_adaptive_spreads_no_wider_than_the_target_requires():
    story = Story("s1", "s2", "s3", latency_target_s=10)
    assert len(story.query(1.0, splittable=True).nodes) == 1


def test_light_load_is_packed_onto_the_same_node():
    story = always_on("s1", "s2", "s3")
    nodes = set()
    for _ in range(10):
        nodes.update(story.query().nodes)
        story.wait(2)
    assert nodes == {"s1"}


def test_a_node_that_is_busy_with_something_else_is_passed_over():
    story = always_on("s1", "s2")
    story.wait(5).tell(messages.NodeLoad("s1", 0.9))
    assert story.query().nodes == ("s2",)


def test_a_backlog_does_not_swamp_one_node():
    story = always_on("s1")
    queries = [story.query(1.0) for _ in range(10)]
    story.wait(20)
    assert [query.started_s for query in queries] == list(range(10))


def test_a_short_query_does_not_wait_behind_long_ones():
    story = always_on("s1")
    for _ in range(5):
        story.query(20.0)
    short = story.wait(1).query(0.01)
    assert short.started_s == story.now


def test_a_long_query_is_not_starved_by_a_flood_of_short_ones():
    story = always_on("s1")
    story.load(12, 5, work_s=0.1)
    long = story.query(5.0)
    story.load(12, 120, work_s=0.1)
    assert long.latency_s < 45


def test_a_query_that_needs_every_node_is_not_starved_by_ones_that_need_one():
    story = always_on("s1", "s2")
    story.load(3, 5)
    wide = story.query(on=needs("s1", "s2"))
    story.load(3, 120)
    assert wide.latency_s < 45


def test_queries_share_a_node_only_while_their_memory_fits():
    story = always_on(node("s1", cores=4.0, memory_bytes=2 * GIB))
    queries = [story.query(1.0, memory_bytes=GIB) for _ in range(3)]
    story.wait(5)
    assert [query.started_s for query in queries] == [0, 0, 1]


def test_the_true_cost_of_a_shape_is_learnt():
    story = always_on("s1", "s2")
    report = {"work_s": 0.001, "takes_s": 2.0, "shape": "report", "splittable": True}
    assert len(story.query(**report).nodes) == 1
    assert len(story.wait(5).query(**report).nodes) == 2


def test_a_write_never_queues_behind_queries():
    story = always_on("s1", "s2")
    for _ in range(20):
        story.query(5.0)
    assert story.hold(needs("s1 s2")).nodes == ("s1", "s2")


def test_a_cancelled_query_leaves_the_queue():
    story = always_on("s1")
    _, cancelled, last = (story.query(1.0) for _ in range(3))
    story.release(cancelled)
    story.wait(5)
    assert (cancelled.started_s, last.started_s) == (None, 1)


def test_placement_is_obeyed_or_refused():
    story = always_on("s1", "p1")
    sort = {"work_s": 5.0, "offload_work_s": 4.9}
    assert story.query(0.01, placement="processing").nodes == ("s1", "p1")
    assert story.wait(5).query(placement="storage", **sort).nodes == ("s1",)
    assert "no processing node" in always_on("s1").query(placement="processing").refusal
