"""Carries the measured costs on to clusters and data that this machine cannot hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, linear_regression

from wattdb_bench.scale.rounds import Round, Size
from wattdb_bench.simulator.model import ClusterModel, Kind, Query
from wattdb_bench.simulator.run import Outcome, simulate
from wattdb_common.profiles import Profile
from wattdb_master.energy.controls import Controls
from wattdb_master.energy.policies import load_policy
from wattdb_master.energy.power import base_watts

NODE_COUNTS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1000)
GROWTHS = (1, 10, 100, 1000)
_QUERIES_PER_NODE = 8


@dataclass(frozen=True)
class Projection:
    """All simulated."""

    model: ClusterModel
    rounds: dict[float, list[Round]]
    """By scale factor."""
    queries_per_s: dict[int, float]
    """By nodes: under a crowd, at the largest size that was measured."""
    master_limit_nodes: float
    """There, the nodes that the master can keep busy."""


def fit_model(sizes: Sequence[Size], profile: Profile, cores: float) -> ClusterModel:
    """A further node adds work to a query: some grows with the data, and some is fixed."""
    queries = len(sizes[0].query_cpu_s)
    further = (sizes[0].cluster[-1].nodes - 1) * queries
    ends = [(size.cluster[0], size.cluster[-1]) for size in sizes]
    repeated_share, task_s = linear_regression(
        [one.cpu_s / queries for one, _ in ends],
        [(most.cpu_s - one.cpu_s) / further for one, most in ends],
    )
    master_task_s = fmean((most.master_cpu_s - one.master_cpu_s) / further for one, most in ends)
    return ClusterModel(
        profile,
        storage=1,
        cores=cores,
        repeated_share=max(repeated_share, 0.0),
        task_s=max(task_s, 0.0),
        master_query_s=fmean(one.master_cpu_s / queries for one, _ in ends),
        master_task_s=max(master_task_s, 0.0),
    )


def project(model: ClusterModel, largest: Size) -> Projection:
    """A query's work is taken to grow in step with the data, which stays in the buffers."""
    clusters = [replace(model, storage=nodes) for nodes in NODE_COUNTS]
    works_s = largest.query_cpu_s
    return Projection(
        model,
        {
            largest.scale * growth: [_round(each, works_s, growth) for each in clusters]
            for growth in GROWTHS
        },
        {each.storage: _throughput(each, works_s) for each in clusters},
        fmean(works_s) / model.cores / model.master_query_s,
    )


def _round(model: ClusterModel, works_s: Sequence[float], growth: int) -> Round:
    """The queries come so far apart that each is alone. The idle time between is taken out."""
    gap_s = 2 * growth * max(works_s) / model.cores + 1000
    spread = Kind(splittable=True)
    outcome = _always_on(
        model, [Query(gap_s * (at + 1), growth * s, spread) for at, s in enumerate(works_s)]
    )
    seconds, profile = sum(outcome.latencies_s), model.profile
    idle_w = base_watts(profile) + model.storage * profile.idle_w
    joules = outcome.joules - idle_w * (outcome.seconds - seconds)
    return Round(model.storage, seconds, joules, outcome.cpu_s)


def _throughput(model: ClusterModel, works_s: Sequence[float]) -> float:
    """Counts the middle half of a backlog, while every node has work."""
    count = _QUERIES_PER_NODE * max(model.storage, 40)
    ends_s = _always_on(model, [Query(0.0, fmean(works_s))] * count).latencies_s
    return (count // 2) / (ends_s[3 * count // 4] - ends_s[count // 4])


def _always_on(model: ClusterModel, queries: list[Query]) -> Outcome:
    return simulate(model, queries, load_policy("static"), Controls())
