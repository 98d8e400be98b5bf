"""The words and tables in the report of `wattdb bench energy`."""

from wattdb_bench.energy.benchmark import EnergyResult, Run
from wattdb_bench.report import energy_charts
from wattdb_bench.report.document import (
    Chart,
    Document,
    Highlight,
    Table,
    describe_cluster,
    describe_energy,
    describe_nodes,
    describe_workload,
    percent,
)
from wattdb_common.units import format_time

_NONE = "\N{EN DASH}"


def energy_document(result: EnergyResult) -> Document:
    featured = next((run for run in result.runs if run.name == "adaptive"), result.runs[-1])
    ours, always_on = featured.trace, result.runs[0].trace
    saved = 1 - ours.joules / always_on.joules
    target = format_time(result.latency_target_s)
    sections: list[Table | Chart] = [
        energy_charts.over_time(result),
        _comparison(result, featured),
        energy_charts.power_against_load(result),
        energy_charts.energy_against_latency(result),
        energy_charts.node_states(result, featured),
        energy_charts.floor_and_waste(result),
    ]
    if featured.steady:
        sections.append(_steady(result, featured))
    return Document(
        title="energy benchmark",
        headline=f"{featured.name[0].upper()}{featured.name[1:]} used {percent(abs(saved))} "
        f"{'less' if saved >= 0 else 'more'} energy than keeping every node on",
        summary=f"The same {ours.queries:,} queries were replayed on a live cluster of "
        f"{describe_nodes(result.cluster)}, and {_on_time(ours.on_time)} were answered within the "
        f"{target} target. Every answer was checked. Energy is {result.energy_source}.",
        highlights=[
            Highlight(
                f"{ours.joules / 1000:,.1f} kJ",
                f"Energy, {result.energy_source}",
                f"always on: {always_on.joules / 1000:,.1f} kJ",
            ),
            Highlight(
                f"{ours.waste_watts:,.1f} W", "Waste", f"always on: {always_on.waste_watts:,.1f} W"
            ),
            Highlight(
                _on_time(ours.on_time),
                f"Within {target}",
                f"always on: {_on_time(always_on.on_time)}",
            ),
            Highlight(
                _time(ours.latency_p50_s),
                "Median latency",
                f"always on: {_time(always_on.latency_p50_s)}",
            ),
        ],
        sections=sections,
        method=_method(result),
        environment=result.environment,
    )


def _time(seconds: float | None) -> str:
    return _NONE if seconds is None else format_time(seconds)


def _number(value: float | None, places: int) -> str:
    return _NONE if value is None else f"{value:,.{places}f}"


def _on_time(share: float) -> str:
    # Rounding must not hide a late query.
    return "100%" if share == 1 else percent(min(share, 0.999), 1)


def _comparison(result: EnergyResult, featured: Run) -> Table:
    rows = [
        [
            run.name,
            _number(run.trace.joules, 0),
            _number(run.simulated_joules, 0),
            _number(run.trace.joules_per_query, 1),
            _number(run.trace.waste_watts, 1),
            _on_time(run.trace.on_time),
            _time(run.trace.latency_p50_s),
            _time(run.trace.latency_p95_s),
            _time(run.trace.latency_p99_s),
            str(run.trace.wakes),
        ]
        for run in result.runs
    ]
    headers = [
        "Policy",
        "Joules",
        "Sim. J",
        "J/query",
        "Waste W",
        "On time",
        "p50",
        "p95",
        "p99",
        "Wakes",
    ]
    caption = f"Joules are {result.energy_source}. Sim. J is the simulator's prediction."
    if behind := [
        f"{run.name} ({run.trace.unanswered:,})" for run in result.runs if run.trace.unanswered
    ]:
        caption += f" Queries left unanswered at the end: {'; '.join(behind)}."
    return Table("The policies compared", headers, rows, caption, stressed=featured.name)


def _steady(result: EnergyResult, featured: Run) -> Table:
    rows = [
        [
            run.name,
            _number(run.steady[0].watts, 1),
            _number(run.steady[-1].watts, 1),
            _number(run.steady[-1].queries_per_s, 1),
            _number(run.steady[-1].joules_per_query, 1),
            _number(run.proportionality, 2),
        ]
        for run in result.runs
    ]
    return Table(
        "At steady loads",
        ["Policy", "Idle W", "Peak W", "Peak queries/s", "Peak J/query", "Proportionality"],
        rows,
        f"Power is {result.energy_source}, and includes the master and the switch. Proportionality "
        "is 1 if it rises from zero in step with the load, and 0 if it is flat.",
        stressed=featured.name,
    )


def _method(result: EnergyResult) -> list[tuple[str, str]]:
    options = result.options
    shape = f"the start of {options.trace.name}" if options.trace else "one rise and fall"
    peak_load = options.peak_load or max(result.load.queries_per_s) / result.capacity_per_s
    profiles = " ".join(
        f"{name}: {each.idle_w:g} W idle, {each.peak_w:g} W at peak, {each.asleep_w:g} W asleep, "
        f"{each.wake_s:g} s to wake, {each.suspend_s:g} s to suspend, {each.switch_w:g} W for the "
        "switch."
        for name, each in result.profiles.items()
    )
    return [
        ("Cluster", describe_cluster(result.cluster)),
        (
            "Load",
            f"A mix of {describe_workload(options.workload, options.scale)}, with the "
            f"result cache off. A query keeps one node busy for "
            f"{format_time(result.costs.mean_work_s)} on average. Poisson arrivals follow {shape}, "
            f"over {format_time(result.load.seconds)}, up to {percent(peak_load)} of "
            "what the storage nodes can do.",
        ),
        (
            "Latency",
            "Queries are sent on schedule whether or not earlier ones are answered, and "
            "latency counts from arrival. A query that is unanswered when the run ends is late.",
        ),
        (
            "Runs",
            "All last equally long. Each policy starts afresh, with the nodes that it keeps "
            "for no load. A smaller static cluster is not charged for the nodes that it lacks.",
        ),
        ("Energy", describe_energy(result.energy_source)),
        ("Profile", profiles),
        (
            "Floor and waste",
            "The floor is the master and the switch at idle, every node asleep, "
            "and the queries' own work at peak power. Waste is all the rest: idling, waking, "
            "suspending and the friction of distribution.",
        ),
        ("Seed", str(options.seed)),
    ]
