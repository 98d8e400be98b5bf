"""What the simulator expects a live run to cost, given only its arrivals and their costs."""

from collections.abc import Sequence

from wattdb_bench.energy.loads import Arrival
from wattdb_bench.energy.measures import Yardstick
from wattdb_bench.simulator.model import ClusterModel, Query
from wattdb_bench.simulator.run import simulate
from wattdb_bench.testbed import Node
from wattdb_master.energy.controls import Controls
from wattdb_master.energy.policies import load_policy

# Simulated nodes start awake. An idle hour brings any policy to where a live run starts.
_LEAD_IN_S = 3600


def predict_joules(
    nodes: Sequence[Node],
    yardstick: Yardstick,
    policy: str,
    arrivals: Sequence[Arrival],
    seconds: float,
) -> float | None:
    """None for a cluster of unlike nodes, or one that is still busy when the run ends."""
    if len({(node.profile, node.cores) for node in nodes}) > 1:
        return None
    storage, cores = sum(node.role == "storage" for node in nodes), nodes[0].cores
    costs = yardstick.costs
    model = ClusterModel(
        yardstick.nodes[0], storage, len(nodes) - storage, cores, master_query_s=costs.master_cpu_s
    )
    queries = [
        Query(_LEAD_IN_S + each.second, costs.cpu_s[each.query.name], costs.kind(each.query.name))
        for each in arrivals
    ]
    factory, controls = load_policy(policy), Controls(latency_target_s=yardstick.latency_target_s)
    lead_in = simulate(model, [], factory, controls, _LEAD_IN_S)
    whole = simulate(model, queries, factory, controls, _LEAD_IN_S + seconds)
    return whole.joules - lead_in.joules if whole.seconds == _LEAD_IN_S + seconds else None
