"""The curve of power against steady load."""

from collections.abc import Iterator

from wattdb_bench.simulator.loads import Mix, mean_work_s, poisson_queries
from wattdb_bench.simulator.model import ClusterModel
from wattdb_bench.simulator.run import Outcome, simulate
from wattdb_master.energy.controls import Controls
from wattdb_master.energy.policies import PolicyFactory


def steady_power(
    model: ClusterModel,
    policy: PolicyFactory,
    controls: Controls,
    mix: Mix | None = None,
    seed: int = 0,
    minutes: int = 240,
) -> Iterator[tuple[float, Outcome]]:
    """Each tenth of what the storage nodes can do, from none to all, with its outcome.

    A run lasts hours, or it would live on the full wear budget that it starts with.
    """
    peak_per_minute = 60 * model.storage * model.cores / mean_work_s(mix)
    for load in (tenths / 10 for tenths in range(11)):
        queries = poisson_queries([load * peak_per_minute] * minutes, seed, mix)
        yield load, simulate(model, queries, policy, controls, 60.0 * minutes, seed)
