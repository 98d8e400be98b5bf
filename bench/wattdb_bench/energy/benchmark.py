"""`wattdb bench energy`: the same arrivals under each policy, on a trace and at steady loads."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wattdb_bench.energy.costs import MeasuredCosts, mean_costs, measure_busy_costs, measure_costs
from wattdb_bench.energy.loads import Arrival, Load, draw_arrivals, rise_and_fall, trace_load
from wattdb_bench.energy.measures import Measures, Yardstick, least_work_share
from wattdb_bench.energy.prediction import predict_joules
from wattdb_bench.energy.replay import Recording, energy_source, replay
from wattdb_bench.energy.rig import Rig, Setup, check_sizes, open_rig
from wattdb_bench.energy.workloads import Workload
from wattdb_bench.environment import Environment, describe_environment
from wattdb_bench.progress import note, step
from wattdb_bench.simulator.model import default_target_s
from wattdb_bench.testbed import ClusterShape, LocalOptions
from wattdb_common.profiles import Profile
from wattdb_common.units import format_time
from wattdb_master.energy.policies import load_policy
from wattdb_master.energy.power import proportionality

STEADY_LOADS = (0.0, 0.25, 0.5, 0.75, 1.0)
# The first part of a steady step is left out, to let the policy adjust.
_ADJUSTING_SHARE = 1 / 3


@dataclass(frozen=True, kw_only=True)
class EnergyOptions:
    scale: float
    workload: Workload
    parameter_sets: int
    policies: Sequence[str]
    """Each runs on all the nodes. So does `static`, always, as the baseline."""
    static_sizes: Sequence[int] | None
    """Smaller static clusters to add. None stands for every size."""
    trace: Path | None
    duration_s: float
    peak_load: float | None
    """None replays the trace's own numbers of requests."""
    steady_s: float
    """The time at each steady load, or 0 to leave those out."""
    latency_target_s: float | None
    seed: int


@dataclass(frozen=True, kw_only=True)
class Run:
    name: str
    setup: Setup
    trace: Measures
    simulated_joules: float | None
    steady: list[Measures]
    proportionality: float | None
    recording: Recording


@dataclass(frozen=True, kw_only=True)
class EnergyResult:
    options: EnergyOptions
    environment: Environment
    cluster: ClusterShape
    profiles: dict[str, Profile]
    energy_source: str
    latency_target_s: float
    costs: MeasuredCosts
    work_share: float
    """How much of the costs every run's floor counts."""
    capacity_per_s: float
    """The queries a second that make a load of 1."""
    load: Load
    runs: list[Run]
    """Always-on comes first."""


def run_energy(options: EnergyOptions, cluster: LocalOptions | str) -> EnergyResult:
    setups = _setups(options, check_sizes(options.static_sizes or (), cluster))
    if options.trace:
        load = trace_load(options.trace, options.duration_s)
    else:
        load = rise_and_fall(options.duration_s)
    each_s = load.seconds + options.steady_s * len(STEADY_LOADS)
    note(f"{len(setups)} runs will replay load for about {format_time(each_s * len(setups))}.")

    with open_rig(
        cluster, options.workload, options.scale, options.parameter_sets, options.seed
    ) as rig:
        experiment = _Experiment(rig, options, load)
        recorded = [experiment.record(setups[0])]
        for setup in setups[1:]:
            experiment.measure_costs_again()
            recorded.append(experiment.record(setup))
    recordings = (r for each in recorded for r in (each.trace, each.steady) if r)
    work_share = least_work_share(experiment.costs, recordings)
    runs = [experiment.judge(each, work_share) for each in recorded]
    samples = [run.recording.samples for run in runs]
    return EnergyResult(
        options=options,
        environment=describe_environment(),
        cluster=rig.shape,
        profiles=experiment.profiles,
        energy_source=energy_source((each[0], each[-1]) for each in samples),
        latency_target_s=experiment.target_s,
        costs=experiment.costs,
        work_share=work_share,
        capacity_per_s=experiment.capacity_per_s,
        load=experiment.load,
        runs=runs,
    )


def _setups(options: EnergyOptions, nodes: int) -> list[Setup]:
    for policy in options.policies:
        load_policy(policy)
    sizes = range(1, nodes) if options.static_sizes is None else options.static_sizes
    static = [Setup("static", size) for size in sorted({nodes, *sizes}, reverse=True)]
    return list(dict.fromkeys(static + [Setup(policy, nodes) for policy in options.policies]))


@dataclass(frozen=True)
class _Recorded:
    name: str
    setup: Setup
    trace: Recording
    steady: Recording | None


class _Experiment:
    def __init__(self, rig: Rig, options: EnergyOptions, load: Load) -> None:
        self._rig, self._options = rig, options
        self.profiles = rig.profiles()
        self.target_s = options.latency_target_s or default_target_s(*self.profiles.values())
        self._costings = [measure_costs(rig)]
        self._storage_cores = sum(node.cores for node in rig.shape.nodes if node.role == "storage")
        node_per_s = 1 / self.costs.mean_work_s
        self.capacity_per_s = node_per_s * self._storage_cores / rig.shape.nodes[0].cores
        peak_per_s = options.peak_load and options.peak_load * self.capacity_per_s
        self.load = load.scaled_to(peak_per_s) if peak_per_s else load
        self._trace = self._arrivals(self.load)
        # Even the last arrival has the whole latency target in which to be answered.
        last_s = self._trace[-1].second + self.target_s if self._trace else 0
        self._trace_s = max(self.load.seconds, last_s)

    @property
    def costs(self) -> MeasuredCosts:
        return mean_costs(self._costings)

    def measure_costs_again(self) -> None:
        """A shared machine's speed wanders by a tenth within a minute."""
        self._costings.append(measure_busy_costs(self._rig))

    def record(self, setup: Setup) -> _Recorded:
        shape = self._rig.shape
        nodes, name = shape.nodes[: setup.nodes], setup.policy
        if setup.policy == "static":
            name = (
                "always on"
                if nodes == shape.nodes
                else f"static, {setup.nodes} of {len(shape.nodes)}"
            )
        title = f"{name}: replaying {len(self._trace):,} queries"
        trace, steady = self._replay(title, setup, self._trace, self._trace_s), None
        if self._options.steady_s:
            load = self._steady_load(setup)
            title, arrivals = f"{name}: steady loads", self._arrivals(load)
            steady = self._replay(title, setup, arrivals, load.seconds + self.target_s)
        return _Recorded(name, setup, trace, steady)

    def judge(self, recorded: _Recorded, work_share: float) -> Run:
        shape, setup = self._rig.shape, recorded.setup
        nodes = shape.nodes[: setup.nodes]
        yardstick = Yardstick(
            self.profiles[shape.master.profile],
            [self.profiles[node.profile] for node in nodes],
            self.costs,
            self.target_s,
            work_share,
        )
        steady = self._steps(setup, recorded.steady, yardstick) if recorded.steady else []
        curve = [(each.queries_per_s, each.watts) for each in steady]
        simulated = predict_joules(nodes, yardstick, setup.policy, self._trace, self._trace_s)
        return Run(
            name=recorded.name,
            setup=setup,
            trace=yardstick.measure(recorded.trace),
            simulated_joules=simulated,
            steady=steady,
            proportionality=proportionality(curve) if any(load for load, _ in curve) else None,
            recording=recorded.trace,
        )

    def _steady_load(self, setup: Setup) -> Load:
        """Climb from idle to the most that this setup's nodes can do."""
        nodes = self._rig.shape.nodes[: setup.nodes]
        most = sum(node.cores for node in nodes if node.role == "storage") / self._storage_cores
        shares = [*(share for share in STEADY_LOADS if share < most), most]
        return Load(self._options.steady_s, [share * self.capacity_per_s for share in shares])

    def _steps(self, setup: Setup, recording: Recording, yardstick: Yardstick) -> list[Measures]:
        step_s = self._options.steady_s
        steps = (
            yardstick.measure(recording, (slot + _ADJUSTING_SHARE) * step_s, (slot + 1) * step_s)
            for slot in range(round(self._steady_load(setup).seconds / step_s))
        )
        # A short step that drains a backlog can serve more than the next one does.
        return sorted(steps, key=lambda each: each.queries_per_s)

    def _arrivals(self, load: Load) -> list[Arrival]:
        return draw_arrivals(load, list(self._rig.answers), self._options.seed)

    def _replay(
        self, title: str, setup: Setup, arrivals: list[Arrival], seconds: float
    ) -> Recording:
        with step(f"{title}, for {format_time(seconds)}") as update:
            self._rig.reset(setup, self.target_s)
            return replay(self._rig, setup.nodes, arrivals, seconds, update)
