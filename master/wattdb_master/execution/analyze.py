"""EXPLAIN ANALYZE: where a query's time and joules went, and what would help."""

from collections.abc import Mapping
from statistics import mean

from wattdb_common.proto.worker_pb2 import Stage, Usage
from wattdb_common.units import format_size, format_time
from wattdb_master.cluster.cluster import Cluster
from wattdb_master.execution.outline import plan_text
from wattdb_master.execution.run import QueryRun
from wattdb_master.execution.statement import Statement
from wattdb_master.planner.cut import Fragment

_SKEW_FACTOR = 2.5
_SKEW_S_MIN = 0.03
_DISK_BYTES_MIN = 8_000_000


def analysis(run: QueryRun, statement: Statement, cluster: Cluster) -> str:
    """Of a run that has ended."""
    assert run.assignment is not None

    def measured(fragment: Fragment, node: str) -> str:
        if (usage := run.usage.get(node)) is None:
            return "stopped, as no more of its rows were needed"
        stage = _stage(usage, fragment)
        figures = [
            f"{format_time(stage.elapsed_s)} ({format_time(stage.waited_s)} waiting)",
            f"{stage.rows:,} rows",
            f"{format_size(stage.network_bytes)} shipped",
            f"{format_size(stage.spilled_bytes)} spilled",
            *([f"{_hit_ratio(run, node):.0%} buffer hits"] if stage.row_groups else []),
            f"{cluster.query_joules(node, _cpu_s(usage, fragment)):.3g} J",
        ]
        return ", ".join(figures)

    running_s = statement.elapsed_s - statement.queued_s
    totals = (
        f"Queued {format_time(statement.queued_s - run.waking_s)}, "
        f"waking {format_time(run.waking_s)}, running {format_time(running_s)}; "
        f"{format_time(statement.cpu_s)} of CPU, {statement.joules:.3g} J above idle (modelled)"
    )
    bottleneck = _bottleneck(run, statement, running_s)
    return f"{plan_text(run.assignment.outline, measured)}\n{totals}\nBottleneck: {bottleneck}"


def _stage(usage: Usage, fragment: Fragment) -> Stage:
    return next(each for each in usage.stages if each.number == fragment.number)


def _cpu_s(usage: Usage, fragment: Fragment) -> float:
    """A node's CPU time is divided among its fragments by how long each was not waiting."""
    return usage.cpu_s * _busy_s(_stage(usage, fragment)) / sum(map(_busy_s, usage.stages))


def _busy_s(stage: Stage) -> float:
    return max(stage.elapsed_s - stage.waited_s, 1e-6)


def _hit_ratio(run: QueryRun, node: str) -> float:
    stages = run.usage[node].stages
    scanned = sum(s.row_groups_scanned for s in stages) / max(1, sum(s.row_groups for s in stages))
    wanted_bytes = run.tasks[node].stored.page_bytes * scanned
    return max(0.0, 1 - run.usage[node].disk_read_bytes / max(1.0, wanted_bytes))


def _total(usage: Mapping[str, Usage], figure: str) -> tuple[int, str]:
    """The greatest sum of a figure on one node, and that node."""
    return max((sum(getattr(s, figure) for s in u.stages), node) for node, u in usage.items())


def _bottleneck(run: QueryRun, statement: Statement, running_s: float) -> str:
    assert run.assignment is not None
    if run.waking_s > running_s:
        return "a wake. Keep a node awake with min_awake_storage or `wattdb node wake`."
    if statement.queued_s > running_s:
        return "the queue. Lower latency_target so that more nodes wake, or add nodes."
    spilled_bytes, node = _total(run.usage, "spilled_bytes")
    if spilled_bytes > _DISK_BYTES_MIN:
        return (
            f"memory. {node} spilled {format_size(spilled_bytes)}: "
            "give it more memory, add processing nodes, or select fewer columns."
        )
    # The whole result comes in over the master's one link, however many nodes send it.
    root, roots = run.assignment.fragments[-1], run.assignment.root_nodes
    result_bytes = sum(_stage(run.usage[each], root).network_bytes for each in roots)
    sent_bytes, node = max(_total(run.usage, "network_bytes"), (result_bytes, " and ".join(roots)))
    if sent_bytes / run.assignment.team.link_bytes_per_s > running_s / 2:
        return (
            f"network. {node} shipped {format_size(sent_bytes)}: "
            "shard joined tables by their join key, or fetch fewer rows."
        )
    read_bytes, node = max((usage.disk_read_bytes, node) for node, usage in run.usage.items())
    if read_bytes > _DISK_BYTES_MIN and _hit_ratio(run, node) < 0.5:
        return (
            f"disk. {node} read {format_size(read_bytes)} that its buffer lacked: "
            "give it more memory, or filter on the table's sort_by column."
        )
    for fragment, nodes in run.assignment.outline.fragments:
        used = [(_cpu_s(run.usage[n], fragment), n) for n in nodes if n in run.usage]
        *others, (most_s, node) = sorted(used) or [(0.0, "")]
        usual_s = mean(cpu_s for cpu_s, _ in others) if others else most_s
        if most_s > max(_SKEW_FACTOR * usual_s, _SKEW_S_MIN, statement.cpu_s / 3):
            return (
                f"skew. {node} did most of fragment {fragment.number}: "
                "shard by a key with more, and more evenly used, values."
            )
    return "CPU. More or faster nodes would help, or a filter on the table's sort_by column."
