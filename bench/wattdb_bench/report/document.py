"""A report's content, which the terminal and the page each show in their own way."""

from collections.abc import Sequence
from dataclasses import dataclass

from plotly.graph_objects import Figure

from wattdb_bench.energy.workloads import Workload
from wattdb_bench.environment import Environment
from wattdb_bench.testbed import ClusterShape


@dataclass(frozen=True)
class Highlight:
    value: str
    label: str
    detail: str


@dataclass(frozen=True)
class Table:
    """The first cell of a row names it, and the others are figures."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    stressed: str = ""
    """The name of the row that the reader came for."""


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    figure: Figure
    half_width: bool = False


@dataclass(frozen=True, kw_only=True)
class Document:
    title: str
    headline: str
    summary: str
    highlights: Sequence[Highlight]
    sections: Sequence[Table | Chart]
    method: Sequence[tuple[str, str]]
    environment: Environment


def percent(share: float, places: int = 0) -> str:
    return f"{share:.{places}%}"


def times(ratio: float) -> str:
    return f"{ratio:.2f}\N{MULTIPLICATION SIGN}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe_nodes(cluster: ClusterShape) -> str:
    counts = {role: cluster.count(role) for role in ("storage", "processing")}
    return " and ".join(count(nodes, f"{role} node") for role, nodes in counts.items() if nodes)


def describe_workload(workload: Workload, scale: float) -> str:
    queries = {
        Workload.TPCH: "the 22 TPC-H queries",
        Workload.SORTS: "sorts and windows over the TPC-H tables",
        Workload.SCANS: "simple scans of the TPC-H tables",
    }
    return f"{queries[workload]} at scale factor {scale:g}"


def describe_cluster(cluster: ClusterShape) -> str:
    profiles = ", ".join(sorted({node.profile for node in cluster.nodes}))
    text = f"A master, a switch and {describe_nodes(cluster)}, with the power profile {profiles}."
    if cluster.local:
        text += " Each node is a process on this machine, which is really stopped while it sleeps."
    if cluster.local and cluster.local.pace_cores:
        text += f" It is paced to {cluster.local.pace_cores:g} of a core."
    return text


def describe_energy(source: str) -> str:
    if "modelled" not in source:
        return "Measured by meters."
    return (
        f"{source.capitalize()}. Where there is no meter, joules follow from the power profile and "
        "from each machine's observed power state and CPU time."
    )
