"""The charts in the report of `wattdb bench energy`."""

from collections.abc import Iterator
from itertools import cycle, groupby, pairwise
from typing import Any

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from wattdb_bench.energy.benchmark import EnergyResult, Run
from wattdb_bench.energy.replay import Request
from wattdb_bench.report.document import Chart
from wattdb_bench.report.style import AMBER, BLUE, GREEN, GREY, OTHERS, styled, translucent
from wattdb_master.energy.power import base_watts

_TIME_BINS = 30
_LOAD_BINS = 12
_DOTTED = {"color": GREY, "dash": "dot", "width": 1.5}
_STATE_COLORS = {
    "awake": GREEN,
    "waking": AMBER,
    "draining": BLUE,
    "suspending": "#9a6fdb",
    "asleep": translucent(GREY, 0.18),
    "down": "#d64545",
}


def over_time(result: EnergyResult) -> Chart:
    titles = ["Load, queries a second", "Nodes awake", "Power, watts", "Slowest answer, seconds"]
    figure = make_subplots(
        rows=4,
        shared_xaxes=True,
        vertical_spacing=0.075,
        subplot_titles=titles,
        row_heights=[2, 2, 3, 2],
    )
    seconds = result.runs[0].trace.seconds
    bin_s = seconds / _TIME_BINS
    arrived = _by_arrival(result.runs[0], bin_s)
    figure.add_bar(
        x=list(arrived),
        y=[len(requests) / bin_s for requests in arrived.values()],
        name="arrivals",
        marker={"color": translucent(BLUE, 0.55), "line_width": 0},
        showlegend=False,
    )
    for run, color in _colored(result):
        _add_run(figure, run, color, _visibility(result, run), bin_s)
    _add_guide(figure, [0, seconds], [result.latency_target_s] * 2, "latency target", row=4, col=1)
    figure.update_annotations(x=0, xanchor="left", font_size=13, yshift=4)
    figure.update_xaxes(ticksuffix=" s", range=[0, seconds], hoverformat=".0f")
    figure.update_yaxes(hoverformat=".3~r", nticks=5)
    legend = {"y": 1.05, "yref": "paper", "yanchor": "bottom", "tracegroupgap": 0}
    styled(figure, 700, hovermode="x unified", legend=legend, bargap=0.12, barcornerradius=2)
    caption = (
        f"Every policy met the same arrivals. Power is {result.energy_source}, "
        "and includes the master and the switch."
    )
    return Chart("Load, nodes and power over time", caption, figure)


def _add_run(figure: go.Figure, run: Run, color: str, visible: bool | str, bin_s: float) -> None:
    samples = run.recording.samples
    seconds = [sample.second for sample in samples]
    look: dict[str, Any] = {
        "name": run.name,
        "legendgroup": run.name,
        "mode": "lines",
        "line": {"color": color, "width": 2.5 if color == GREEN else 1.75},
        "fill": "tozeroy" if color == GREEN else None,
        "fillcolor": translucent(GREEN, 0.12),
        "visible": visible,
        "col": 1,
    }
    awake = [sample.states.count("awake") for sample in samples]
    figure.add_scatter(x=seconds, y=awake, line_shape="hv", row=2, **look)
    look["showlegend"] = False
    figure.add_scatter(x=seconds, y=[sample.watts for sample in samples], row=3, **look)
    slowest_s = {
        middle: max(each.latency_s or seconds[-1] - each.second for each in requests)
        for middle, requests in _by_arrival(run, bin_s).items()
    }
    look |= {"mode": "lines+markers", "marker_size": 4, "fill": None}
    figure.add_scatter(x=list(slowest_s), y=list(slowest_s.values()), row=4, **look)


def _by_arrival(run: Run, bin_s: float) -> dict[float, list[Request]]:
    """Keyed by the middle of each stretch of `bin_s`."""
    groups = groupby(run.recording.requests, key=lambda request: request.second // bin_s)
    return {(index + 0.5) * bin_s: list(requests) for index, requests in groups}


def power_against_load(result: EnergyResult) -> Chart:
    figure = go.Figure()
    steady = bool(result.options.steady_s)
    for run, color in _colored(result):
        curve = [(each.queries_per_s, each.watts) for each in run.steady] or _stretches(run)
        figure.add_scatter(
            x=[per_s / result.capacity_per_s for per_s, _ in curve],
            y=[watts for _, watts in curve],
            name=run.name,
            mode="lines+markers" if steady else "markers",
            marker={"color": color, "size": 8},
            visible=_visibility(result, run),
        )
    master = result.profiles[result.cluster.master.profile]
    peak_w = base_watts(master) + sum(
        result.profiles[n.profile].peak_w for n in result.cluster.nodes
    )
    _add_guide(figure, [0, 1], [0, peak_w], "ideal")
    styled(
        figure,
        380,
        xaxis={"title": "load served", "tickformat": ".0%"},
        yaxis={"ticksuffix": " W", "hoverformat": ".0f"},
    )
    caption = "Each point is a steady load." if steady else "Each point is a stretch of the replay."
    return Chart(
        "Power against load",
        f"{caption} Nearer the dotted line is better.",
        figure,
        half_width=True,
    )


def energy_against_latency(result: EnergyResult) -> Chart:
    figure = go.Figure()
    for run, color in _colored(result):
        if run.trace.latency_p99_s is not None:
            figure.add_scatter(
                x=[run.trace.latency_p99_s],
                y=[run.trace.joules_per_query],
                name=run.name,
                mode="markers",
                marker={"color": color, "size": 16, "opacity": 0.9},
                cliponaxis=False,
            )
    highest = max(
        run.trace.joules_per_query or 0
        for run in result.runs
        if not run.trace.unanswered or run is result.runs[0]
    )
    _add_guide(figure, [result.latency_target_s] * 2, [0, 1.1 * highest], "latency target")
    styled(
        figure,
        380,
        xaxis={
            "title": "99th-percentile latency",
            "ticksuffix": " s",
            "rangemode": "tozero",
            "hoverformat": ".2f",
        },
        yaxis={"ticksuffix": " J", "hoverformat": ".1f"},
    )
    caption = "Joules per query. Lower is better, so long as it stays left of the dotted line."
    return Chart("Energy against latency", caption, figure, half_width=True)


def node_states(result: EnergyResult, run: Run) -> Chart:
    names = [node.name for node in result.cluster.nodes[: run.setup.nodes]]
    samples = run.recording.samples
    spans: dict[str, list[tuple[str, float, float]]] = {state: [] for state in _STATE_COLORS}
    for index, name in enumerate(names):
        since = samples[0]
        for sample in samples[1:]:
            if sample.states[index] != since.states[index] or sample is samples[-1]:
                spans[since.states[index]].append(
                    (name, since.second, sample.second - since.second)
                )
                since = sample
    figure = go.Figure()
    for state, color in _STATE_COLORS.items():
        if spans[state]:
            nodes, starts, lengths = zip(*spans[state], strict=True)
            figure.add_bar(
                y=nodes,
                base=starts,
                x=lengths,
                orientation="h",
                name=state,
                marker={"color": color, "line_width": 0},
                hovertemplate="%{y}, from %{base:.1f} s to %{x:.1f} s",
            )
    styled(
        figure,
        110 + 26 * len(names),
        barmode="overlay",
        bargap=0.3,
        xaxis_ticksuffix=" s",
        yaxis={"categoryarray": names[::-1], "showgrid": False},
    )
    return Chart("What each node did", f"Under {run.name}.", figure, half_width=True)


def floor_and_waste(result: EnergyResult) -> Chart:
    runs = [run for run in result.runs if not run.trace.unanswered]
    names = [run.name for run in runs]
    figure = go.Figure()
    for part, color, joules in (
        ("floor", translucent(GREY, 0.55), [run.trace.floor_joules for run in runs]),
        ("waste", AMBER, [run.trace.joules - run.trace.floor_joules for run in runs]),
    ):
        figure.add_bar(
            y=names,
            x=[each / 1000 for each in joules],
            orientation="h",
            name=part,
            marker={"color": color, "line_width": 0},
        )
    styled(
        figure,
        110 + 26 * max(len(runs), len(result.cluster.nodes)),
        barmode="stack",
        bargap=0.45,
        legend_traceorder="normal",
        xaxis={"ticksuffix": " kJ", "showgrid": True, "hoverformat": ".1f"},
        yaxis={"autorange": "reversed", "showgrid": False},
    )
    return Chart(
        "Where the joules went", "No policy can go below the floor.", figure, half_width=True
    )


def _colored(result: EnergyResult) -> Iterator[tuple[Run, str]]:
    others = cycle(OTHERS)
    for run in result.runs:
        if run.setup.policy == "static":
            yield (
                run,
                translucent(GREY, (run.setup.nodes / len(result.cluster.nodes)) ** 2 * 0.8 + 0.2),
            )
        else:
            yield run, GREEN if run.name == "adaptive" else next(others)


def _visibility(result: EnergyResult, run: Run) -> bool | str:
    """The smaller static clusters would crowd a chart, so they wait for a click on its legend."""
    return "legendonly" if run.setup.nodes < len(result.cluster.nodes) else True


def _stretches(run: Run) -> list[tuple[float, float]]:
    """Queries answered a second, and watts, over equal stretches of the trace."""
    samples = run.recording.samples
    answered = [r.second + r.latency_s for r in run.recording.requests if r.latency_s is not None]
    return [
        (
            sum(first.second <= second < last.second for second in answered) / seconds,
            (last.joules - first.joules) / seconds,
        )
        for first, last in pairwise(samples[:: max(1, len(samples) // _LOAD_BINS)])
        for seconds in [last.second - first.second]
    ]


def _add_guide(figure: go.Figure, x: list[float], y: list[float], name: str, **cell: int) -> None:
    figure.add_scatter(x=x, y=y, name=name, mode="lines", line=_DOTTED, hoverinfo="skip", **cell)
