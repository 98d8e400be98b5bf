"""The report of `wattdb bench tpch`."""

from statistics import geometric_mean, median

import plotly.graph_objects as go

from wattdb_bench.report.document import (
    Chart,
    Document,
    Highlight,
    Table,
    count,
    describe_nodes,
    times,
)
from wattdb_bench.report.style import GREEN, GREY, OTHERS, styled
from wattdb_bench.tpch.benchmark import TpchResult
from wattdb_bench.tpch.rounds import Timings
from wattdb_common.units import format_time


def tpch_document(result: TpchResult) -> Document:
    options = result.options
    duckdb, wattdb = result.timings[:2]
    ratio = times(wattdb.round_s / duckdb.round_s)
    ratios = {name: _median_s(wattdb, name) / _median_s(duckdb, name) for name in wattdb.queries_s}
    worst = max(ratios, key=ratios.__getitem__)
    return Document(
        title="query benchmark",
        headline=f"The 22 queries took {ratio} as long as on one DuckDB process",
        summary=f"Derived from TPC-H at scale factor {options.scale:g}, on "
        f"{describe_nodes(result.cluster)}, beside DuckDB with {count(result.threads, 'thread')}. "
        "Every answer was checked against DuckDB's.",
        highlights=[
            Highlight(
                format_time(wattdb.round_s), "One round", f"DuckDB: {format_time(duckdb.round_s)}"
            ),
            Highlight(
                times(geometric_mean(ratios.values())), "Typical query", "geometric mean, to DuckDB"
            ),
            Highlight(times(ratios[worst]), "Worst query", f"{worst}, to DuckDB"),
            Highlight(
                format_time(result.load_s["WattDB"]),
                "Loading",
                f"DuckDB: {format_time(result.load_s['DuckDB'])}",
            ),
        ],
        sections=[_chart(result), _queries(result, ratios), _changes(result), _systems(result)],
        method=[
            (
                "Turns",
                f"After a warm-up, {count(options.rounds, 'round')} of "
                f"{count(options.streams, 'stream')}, each with fresh random parameters. The "
                "systems take turns on the same queries. Times are medians, and include fetching "
                "the result.",
            ),
            (
                "Tables",
                f"Layout: {options.layout}. Copies: {options.copies or 'the default'}. "
                "DuckDB's native tables are sorted as the layout sorts WattDB's.",
            ),
            ("Settings", f"Placement is {options.placement}, and the result cache is off."),
            ("Seed", str(options.seed)),
        ],
        environment=result.environment,
    )


def _median_s(timings: Timings, query: str) -> float:
    return median(timings.queries_s[query])


def _label(timings: Timings) -> str:
    return f"{timings.system}, {timings.reads}"


def _chart(result: TpchResult) -> Chart:
    figure = go.Figure()
    for timings, color in zip(result.timings, (GREY, GREEN, *OTHERS), strict=False):
        figure.add_bar(
            x=list(timings.queries_s),
            y=[_median_s(timings, query) * 1000 for query in timings.queries_s],
            name=_label(timings),
            marker={"color": color, "line_width": 0},
        )
    axis = {"ticksuffix": " ms", "hoverformat": ",.1f", "tickformat": ",~r"}
    styled(figure, 360, yaxis=axis, hovermode="x unified", barcornerradius=2)
    return Chart("Time by query", "Lower is better.", figure)


def _queries(result: TpchResult, ratios: dict[str, float]) -> Table:
    rows = [
        [query, *(format_time(_median_s(each, query)) for each in result.timings), times(ratio)]
        for query, ratio in ratios.items()
    ]
    return Table("Queries", ["Query", *map(_label, result.timings), "WattDB / DuckDB"], rows)


def _changes(result: TpchResult) -> Table:
    pairs_s = {"Load from Parquet": (result.load_s["DuckDB"], result.load_s["WattDB"])}
    for name, wattdb_s in result.refreshes_s.get("WattDB", {}).items():
        duckdb_s = result.refreshes_s["DuckDB"][name]
        pairs_s[f"{name} beside queries"] = median(duckdb_s), median(wattdb_s)
    rows = [
        [name, format_time(duckdb_s), format_time(wattdb_s), times(wattdb_s / duckdb_s)]
        for name, (duckdb_s, wattdb_s) in pairs_s.items()
    ]
    return Table("Writes", ["", "DuckDB", "WattDB", "WattDB / DuckDB"], rows)


def _systems(result: TpchResult) -> Table:
    duckdb_s = {each.reads: each.round_s for each in result.timings if each.system == "DuckDB"}
    rows = [
        [
            each.system,
            each.reads,
            format_time(each.round_s),
            times(each.round_s / result.timings[0].round_s),
            times(each.round_s / duckdb_s[each.reads]),
        ]
        for each in result.timings
    ]
    return Table(
        "All 22 queries",
        ["System", "Reads", "One round", "To native DuckDB", "Like for like"],
        rows,
        "Like for like compares each system with DuckDB reading the same format.",
        stressed="WattDB",
    )
