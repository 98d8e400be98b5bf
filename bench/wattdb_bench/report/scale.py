"""The report of `wattdb bench scale`."""

from collections.abc import Callable, Sequence
from itertools import cycle
from operator import attrgetter

import plotly.graph_objects as go

from wattdb_bench.report.document import (
    Chart,
    Document,
    Highlight,
    Table,
    count,
    describe_cluster,
    describe_energy,
    percent,
    times,
)
from wattdb_bench.report.style import GREEN, GREY, OTHERS, styled
from wattdb_bench.scale.benchmark import ScaleResult
from wattdb_bench.scale.rounds import Round
from wattdb_common.units import format_size, format_time

_SECONDS, _JOULES = attrgetter("seconds"), attrgetter("joules")

Line = tuple[str, Sequence[float], Sequence[float]]


def scale_document(result: ScaleResult) -> Document:
    largest, projection = result.sizes[-1], result.projection
    best = min(largest.cluster, key=_SECONDS)
    limit = f"{projection.master_limit_nodes:,.0f} nodes"
    return Document(
        title="scale benchmark",
        headline=f"The cluster is {_verdict(result, 'faster than', result.faster_from_scale)}",
        summary="One client ran the 22 TPC-H queries, and the cluster's answers were checked. "
        f"It is {_verdict(result, 'thriftier than', result.cheaper_from_scale)}, in modelled "
        f"joules. In simulation the master becomes the limit at {limit} under a crowd at scale "
        f"factor {largest.scale:g}, and at ten times as many on ten times the data.",
        highlights=[
            Highlight(
                times(largest.duckdb.seconds / best.seconds),
                "The speed of one DuckDB",
                f"on {count(best.nodes, 'node')}, at scale factor {largest.scale:g}",
            ),
            Highlight(
                times(best.joules / largest.duckdb.joules),
                "Its energy, modelled",
                "with the master and the switch",
            ),
            Highlight(
                limit,
                "The master's limit, simulated",
                f"{1 / projection.model.master_query_s:,.0f} queries a second",
            ),
        ],
        sections=[
            _against_size(result, "Time", _SECONDS, " s", "Measured."),
            _against_size(result, "Energy", _JOULES, " J", "Modelled."),
            _measured(result),
            _against_nodes(result, "Time", _SECONDS, " s"),
            _against_nodes(result, "Energy", _JOULES, " J"),
            _simulated(result),
            _throughput(result),
        ],
        method=_method(result),
        environment=result.environment,
    )


def _verdict(result: ScaleResult, beats: str, from_scale: float | None) -> str:
    smallest, largest = result.sizes[0], result.sizes[-1]
    if from_scale is None:
        return f"no {beats} one DuckDB up to scale factor {largest.scale:g}"
    size = format_size(from_scale * largest.parquet_bytes / largest.scale)
    already = ", the smallest tried" if from_scale == smallest.scale else ""
    return f"{beats} one DuckDB from scale factor {from_scale:.2g} ({size} of Parquet){already}"


def _log_chart(lines: Sequence[Line], x_title: str, y_suffix: str) -> go.Figure:
    """The last line is the one that the reader came for."""
    figure, colors = go.Figure(), cycle(OTHERS)
    for at, (name, x, y) in enumerate(lines, start=1):
        color = GREY if "DuckDB" in name else GREEN if at == len(lines) else next(colors)
        figure.add_scatter(x=x, y=y, name=name, mode="lines+markers", line_color=color)
    return styled(
        figure,
        380,
        xaxis={"type": "log", "title": x_title, "tickvals": list(lines[-1][1])},
        yaxis={"type": "log", "ticksuffix": y_suffix, "tickformat": "~s", "hoverformat": ".3~s"},
    )


def _against_size(
    result: ScaleResult, what: str, figure: Callable[[Round], float], unit: str, source: str
) -> Chart:
    scales = [size.scale for size in result.sizes]
    lines = [("one DuckDB", scales, [figure(size.duckdb) for size in result.sizes])] + [
        (count(rounds[0].nodes, "node"), scales, list(map(figure, rounds)))
        for rounds in zip(*(size.cluster for size in result.sizes), strict=True)
    ]
    chart = _log_chart(lines, "scale factor", unit)
    return Chart(f"{what} against data size", f"For the 22 queries. {source}", chart, True)


def _against_nodes(
    result: ScaleResult, what: str, figure: Callable[[Round], float], unit: str
) -> Chart:
    lines = [
        (f"SF {scale:,g}", [each.nodes for each in rounds], list(map(figure, rounds)))
        for scale, rounds in result.projection.rounds.items()
    ]
    chart, live = _log_chart(lines, "nodes", unit), result.sizes[-1].cluster
    chart.add_scatter(
        x=[each.nodes for each in live],
        y=list(map(figure, live)),
        name="live",
        mode="markers",
        marker={"color": GREY, "size": 13, "symbol": "circle-open", "line_width": 2},
    )
    return Chart(f"{what} against nodes", "Lines are simulated, and rings are live.", chart, True)


def _throughput(result: ScaleResult) -> Chart:
    served = result.projection.queries_per_s
    line = ("served", list(served), list(served.values()))
    caption = (
        f"Simulated queries a second at scale factor {result.sizes[-1].scale:g}, each whole on "
        "one node. Where the line goes flat, the master is the limit."
    )
    return Chart("Throughput under a crowd", caption, _log_chart([line], "nodes", ""))


def _measured(result: ScaleResult) -> Table:
    rows = [
        [f"{size.scale:g}"]
        + [f"{format_time(r.seconds)}, {r.joules:,.0f} J" for r in (size.duckdb, *size.cluster)]
        for size in result.sizes
    ]
    counts = [count(each.nodes, "node") for each in result.sizes[0].cluster]
    caption = "Times are measured, and joules are modelled."
    return Table("The 22 queries, live", ["Scale factor", "One DuckDB", *counts], rows, caption)


def _simulated(result: ScaleResult) -> Table:
    model, rows = result.projection.model, []
    for scale, rounds in result.projection.rounds.items():
        best = min(rounds, key=_SECONDS)
        enough = next(each for each in rounds if each.seconds <= 1.1 * best.seconds)
        node_s = enough.cpu_s / enough.nodes / model.cores
        limit = "repeated work" if node_s > enough.seconds / 2 else "the master"
        speeds = format_time(rounds[0].seconds), format_time(enough.seconds)
        rows.append([f"{scale:,g}", speeds[0], f"{enough.nodes:,}", speeds[1], limit])
    return Table(
        "The 22 queries, simulated",
        ["Scale factor", "On one node", "Useful nodes", "On those", "Then held back by"],
        rows,
        "More than the useful nodes would save one client under a tenth of the time.",
    )


def _method(result: ScaleResult) -> list[tuple[str, str]]:
    model, local = result.projection.model, result.cluster.local
    memory_bytes = (local and local.node_memory_bytes) or 0
    return [
        (
            "Cluster",
            f"{describe_cluster(result.cluster)} Each has {format_size(memory_bytes)} "
            "of memory and a full copy of the data. The master is not paced.",
        ),
        (
            "One DuckDB",
            "A process with one node's threads, pace and memory, on native tables in the same "
            "order. It is charged for one board, with no master and no switch.",
        ),
        ("Rounds", "One to warm up, and one that is timed. The result cache is off."),
        ("Energy", describe_energy("modelled")),
        (
            "Simulation",
            "Work grows in step with the data, which stays in the buffers. As fitted to the live "
            f"rounds, a query takes {format_time(model.master_query_s)} of the master, and each "
            f"further node adds {format_time(model.master_task_s)} there, "
            f"{format_time(model.task_s)} of its own and {percent(model.repeated_share, 1)} of "
            "the query's work, which it repeats.",
        ),
        ("Seed", str(result.seed)),
    ]
