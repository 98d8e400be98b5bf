"""The nodes and the queue, as Prometheus metrics."""

from collections.abc import Iterator, Sequence
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from wattdb_master.energy.messages import State

ACTIVE_STATES = ("queued", "waking", "running")

_Gauge = GaugeMetricFamily
_Counter = CounterMetricFamily
_OF_NODES: dict[str, tuple[type[_Gauge] | type[_Counter], str, str]] = {
    "watts": (_Gauge, "power_watts", "Power now. The master's includes the switch."),
    "joules": (_Counter, "energy_joules", "Energy since the cluster was made."),
    "always_on_joules": (_Counter, "always_on_energy_joules", "The same if it never slept."),
    "cpu": (_Gauge, "cpu_ratio", "The share of its cores in use."),
    "cpu_s": (_Counter, "cpu_seconds", "CPU time."),
    "memory_bytes": (_Gauge, "memory_bytes", "Resident memory."),
    "buffer_hit_ratio": (_Gauge, "buffer_hit_ratio", "The share of reads that found their page."),
    "wakes": (_Counter, "wakes", "Times that it was woken."),
}


def node_metrics(nodes: Sequence[dict[str, Any]]) -> Iterator[Metric]:
    info = _Gauge(
        "wattdb_node_info",
        "Always 1. energy_source says whether power and energy are measured or modelled.",
        labels=["node", "role", "profile", "energy_source"],
    )
    states = _Gauge("wattdb_node_state", "1 for the state that it is in.", labels=["node", "state"])
    for node in nodes:
        info.add_metric([node[key] for key in ("name", "role", "profile", "energy_source")], 1)
        for state in State:
            states.add_metric([node["name"], state.value], node["state"] == state)
    yield from (info, states)
    for column, (kind, name, text) in _OF_NODES.items():
        metric = kind(f"wattdb_node_{name}", text, labels=["node"])
        for node in nodes:
            if node[column] is not None:
                metric.add_metric([node["name"]], node[column])
        yield metric


def queue_metric(states: Sequence[str]) -> Metric:
    metric = _Gauge("wattdb_active_queries", "Statements that have not ended.", labels=["state"])
    for state in ACTIVE_STATES:
        metric.add_metric([state], states.count(state))
    return metric
