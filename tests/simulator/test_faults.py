"""The fault simulation passes, and would notice if the governor broke its rules.

`wattdb simulate --faults 10000` is the long run.
"""

import pytest

from wattdb_bench.simulator.faults import ViolationError, check_seed
from wattdb_bench.simulator.faulty_node import FaultyNode
from wattdb_master.energy.lifecycle import Lifecycle
from wattdb_master.energy.messages import State
from wattdb_master.scheduler.placement import Placer

SEEDS = range(250)


def test_no_fault_breaks_a_rule():
    for seed in SEEDS:
        check_seed(seed)


def suspend_at_once(suspend_if_drained):
    def mutant(self, node, now):
        jobs, node.jobs = node.jobs, {}
        suspend_if_drained(self, node, now)
        node.jobs = jobs

    return mutant


def drop_a_node(place):
    return lambda *arguments: (choice := place(*arguments)) and (choice[0][:1], choice[1])


def trust_a_waking_node(wake):
    def mutant(self, node, reason, now):
        wake(self, node, reason, now)
        if node.state is State.WAKING:
            self.ready(node, now)

    return mutant


@pytest.mark.parametrize(
    ("owner", "method", "mutate", "finding"),
    [
        (Lifecycle, "suspend_if_drained", suspend_at_once, "suspended with jobs"),
        (Lifecycle, "wake", trust_a_waking_node, "came while"),
        (Lifecycle, "expire", lambda _: lambda *_: None, "spins|not enough"),
        (Placer, "place", drop_a_node, "skips a shard"),
        (FaultyNode, "refuses", lambda _: lambda *_: False, "suspended with jobs|came while"),
    ],
    ids=["no drain", "no probe", "no deadlines", "a shard left out", "no epochs"],
)
def test_a_planted_bug_is_found(monkeypatch, owner, method, mutate, finding):
    monkeypatch.setattr(owner, method, mutate(getattr(owner, method)))
    with pytest.raises(ViolationError, match=finding):
        test_no_fault_breaks_a_rule()
