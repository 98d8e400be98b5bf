"""The report of `wattdb bench throughput`."""

import plotly.graph_objects as go

from wattdb_bench.energy.throughput import SUSPEND_WAIT_S, ThroughputResult
from wattdb_bench.report.document import (
    Chart,
    Document,
    Highlight,
    Table,
    count,
    describe_cluster,
    describe_energy,
    describe_workload,
    times,
)
from wattdb_bench.report.style import GREEN, GREY, styled
from wattdb_common.units import format_time


def throughput_document(result: ThroughputResult) -> Document:
    options, first, last = result.options, result.runs[0], result.runs[-1]
    gain = times(last.queries_per_s / first.queries_per_s)
    fewest, most = count(first.nodes, "node"), count(last.nodes, "node")
    return Document(
        title="throughput benchmark",
        headline=f"With up to {most}, WattDB served {gain} the queries of {fewest}",
        summary=f"{result.clients} clients kept running "
        f"{describe_workload(options.workload, options.scale)}. Every node began asleep, "
        "and every answer was checked.",
        highlights=[
            Highlight(
                f"{last.queries_per_s:.3g}",
                "Queries a second",
                f"on {fewest}: {first.queries_per_s:.3g}",
            ),
            Highlight(
                f"{last.joules_per_query:,.1f} J",
                f"Per query, {result.energy_source}",
                f"on {fewest}: {first.joules_per_query:,.1f} J",
            ),
        ],
        sections=[_chart(result), _table(result)],
        method=[
            ("Cluster", describe_cluster(result.cluster)),
            (
                "Load",
                "Each client asks again as soon as it has its answer. Queries are counted for "
                f"{format_time(options.duration_s)}, after {format_time(options.warm_up_s)} in "
                "which the adaptive policy wakes what it needs for a latency target of "
                f"{format_time(options.latency_target_s)}. The result cache is off.",
            ),
            ("Energy", describe_energy(result.energy_source)),
            ("Seed", str(options.seed)),
        ],
        environment=result.environment,
    )


def _chart(result: ThroughputResult) -> Chart:
    first, last = result.runs[0], result.runs[-1]
    figure = go.Figure()
    figure.add_scatter(
        x=[0, last.nodes],
        y=[0, first.queries_per_s / first.nodes * last.nodes],
        name="in proportion",
        mode="lines",
        line={"color": GREY, "dash": "dot"},
    )
    figure.add_scatter(
        x=[run.nodes for run in result.runs],
        y=[run.queries_per_s for run in result.runs],
        name="served",
        mode="lines+markers",
        line_color=GREEN,
        marker_size=9,
    )
    styled(
        figure, 360, xaxis={"title": "nodes allowed", "dtick": 1}, yaxis_title="queries a second"
    )
    return Chart("Throughput against nodes", "Storage nodes are allowed first.", figure)


def _table(result: ThroughputResult) -> Table:
    rows = [
        [
            str(run.nodes),
            f"{run.queries_per_s:.3g}",
            times(run.queries_per_s / result.runs[0].queries_per_s),
            f"{run.joules_per_query:,.1f}",
            str(run.woken["storage"]),
            str(run.woken["processing"]),
            f"over {SUSPEND_WAIT_S} s"
            if run.asleep_after_s is None
            else format_time(run.asleep_after_s),
        ]
        for run in result.runs
    ]
    headers = [
        "Nodes",
        "Queries/s",
        "Gain",
        "J/query",
        "Storage woken",
        "Processing woken",
        "Asleep after",
    ]
    return Table("Throughput", headers, rows, f"Joules are {result.energy_source}.")
