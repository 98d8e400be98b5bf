"""Does it scale, and when is a cluster worth it?"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from wattdb_bench.environment import Environment, describe_environment
from wattdb_bench.progress import step
from wattdb_bench.scale.projection import Projection, fit_model, project
from wattdb_bench.scale.rounds import Round, Size, measure_size
from wattdb_bench.testbed import ClusterShape, LocalOptions
from wattdb_common.profiles import load_profile

_SHARES_OF_SCALE = (0.1, 0.3, 1)


@dataclass(frozen=True, kw_only=True)
class ScaleResult:
    environment: Environment
    cluster: ClusterShape
    seed: int
    sizes: list[Size]
    faster_from_scale: float | None
    cheaper_from_scale: float | None
    """From where some number of nodes beats one DuckDB, in time and in joules."""
    projection: Projection


def run_scale(scale: float, cluster: LocalOptions, seed: int) -> ScaleResult:
    profile = load_profile(cluster.profile)
    counts = sorted({cluster.storage, *(2**p for p in range(cluster.storage.bit_length()))})
    sizes = []
    for share in _SHARES_OF_SCALE:
        size, shape = measure_size(round(share * scale, 4), counts, cluster, seed)
        sizes.append(size)
    with step("Simulating up to 1,000 nodes"):
        projection = project(fit_model(sizes, profile, shape.nodes[0].cores), sizes[-1])
    return ScaleResult(
        environment=describe_environment(),
        cluster=shape,
        seed=seed,
        sizes=sizes,
        faster_from_scale=wins_from(sizes, attrgetter("seconds")),
        cheaper_from_scale=wins_from(sizes, attrgetter("joules")),
        projection=projection,
    )


def wins_from(sizes: Sequence[Size], cost: Callable[[Round], float]) -> float | None:
    """The scale from which the cluster costs less, interpolated between those measured."""
    leads = [math.log(cost(size.duckdb) / min(map(cost, size.cluster))) for size in sizes]
    lost = max((at for at, lead in enumerate(leads) if lead <= 0), default=None)
    if lost is None:
        return sizes[0].scale
    if lost == len(sizes) - 1:
        return None
    share = leads[lost] / (leads[lost] - leads[lost + 1])
    return sizes[lost].scale * math.pow(sizes[lost + 1].scale / sizes[lost].scale, share)
