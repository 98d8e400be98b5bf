"""The rivals follow their published rules, so that beating them means something."""

from tests.energy.story import Story, asleep

NINE = [f"s{number}" for number in range(1, 10)]


def even_load(story, nodes, seconds):
    for _ in range(int(seconds * nodes * 10)):
        story.query(0.1)
        story.wait(0.1 / nodes)


def test_static_keeps_every_node_awake():
    assert asleep(*NINE, policy="static").awake == NINE


def test_threshold_drops_a_node_a_minute_and_adds_one_every_ten_seconds():
    story = Story(*NINE, policy="threshold").wait(1)
    assert [len(story.wait(60).awake) for _ in range(10)] == [8, 7, 6, 5, 4, 3, 2, 1, 1, 1]
    story.wait(-story.now % 10 + 0.5)
    for _ in range(300):
        story.query(1.0)
    assert [len(story.wait(10).awake) for _ in range(4)] == [1, 2, 3, 4]


def test_hpa_aims_at_70_percent_and_shrinks_only_after_five_minutes():
    story = Story(*NINE, policy="hpa")
    even_load(story, nodes=2, seconds=400)
    assert len(story.awake) == 3
    assert len(story.wait(270).awake) == 3
    assert len(story.wait(60).awake) == 1


def test_idle_timeout_wakes_a_node_for_each_waiting_query_and_sleeps_after_two_minutes():
    story = asleep(*NINE, policy="idle-timeout")
    for _ in range(4):
        story.query(1.0)
    assert len(story.wait(120).awake) == 4
    assert story.wait(10).awake == []
