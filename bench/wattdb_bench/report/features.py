"""The report of `wattdb bench features`."""

from statistics import geometric_mean

from wattdb_bench.features.benchmark import FeaturesResult, Timing
from wattdb_bench.report.document import Document, Highlight, Table, count, describe_nodes, times
from wattdb_common.units import format_time

# Below this, a ratio says more about the round trip than about the feature.
_SLOW_S = 0.1


def features_document(result: FeaturesResult) -> Document:
    rows = max(timing.rows for timing in result.timings)
    largest = sorted((t for t in result.timings if t.rows == rows), key=lambda t: -t.ratio)
    slow = [timing for timing in largest if timing.duckdb_s > _SLOW_S]
    quick = [timing for timing in largest if timing.duckdb_s <= _SLOW_S]
    judged = slow or quick
    mean = times(geometric_mean(timing.ratio for timing in judged))
    which = f"that take DuckDB over {format_time(_SLOW_S)}" if slow else "timed"
    groups = {f"Over {format_time(_SLOW_S)} in DuckDB": slow, "Quicker in DuckDB": quick}
    return Document(
        title="feature benchmark",
        headline=f"The {count(len(judged), 'feature')} {which} took {mean} as long, "
        "as a geometric mean",
        summary=f"{rows:,} trips with one copy on {describe_nodes(result.cluster)}, beside DuckDB "
        f"with {count(result.threads, 'thread')}. Results and changed tables were checked "
        "against DuckDB's.",
        highlights=[
            Highlight(mean, "Typical feature", "geometric mean, to DuckDB"),
            Highlight(times(judged[0].ratio), "Worst feature", judged[0].feature),
            Highlight(
                times(geometric_mean(timing.ratio for timing in largest)),
                "All features",
                "quick ones included",
            ),
        ],
        sections=[_table(title, group, result) for title, group in groups.items() if group],
        method=[
            (
                "Turns",
                f"The systems take turns for {count(result.options.rounds, 'round')}. Times are "
                "medians, and include fetching results. The result cache is off.",
            ),
            (
                "DuckDB",
                "It keeps its tables in a file. Where WattDB uses the command line or starts, "
                "DuckDB starts in a new Python process.",
            ),
            ("Tables", "Drawn at random, and loaded with no options."),
            ("Seed", str(result.options.seed)),
        ],
        environment=result.environment,
    )


def _table(title: str, timings: list[Timing], result: FeaturesResult) -> Table:
    by_size = {(timing.feature, timing.rows): timing for timing in result.timings}
    smaller = sorted({timing.rows for timing in result.timings}, reverse=True)[1:]
    rows = [
        [
            each.feature,
            format_time(each.duckdb_s),
            format_time(each.wattdb_s),
            times(each.ratio),
            *(times(by_size[each.feature, size].ratio) for size in smaller),
            *(times(each.wattdb_s / by_size[each.feature, size].wattdb_s) for size in smaller[:1]),
        ]
        for each in timings
    ]
    headers = ["Feature", "DuckDB", "WattDB", "Ratio", *(f"At {size:,}" for size in smaller)]
    if not smaller:
        return Table(title, headers, rows)
    caption = f"Growth is WattDB's time over its time at {smaller[0]:,} trips."
    return Table(title, [*headers, "Growth"], rows, caption)
