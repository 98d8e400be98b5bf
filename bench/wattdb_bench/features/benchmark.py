"""Load both systems at each size, and let them take turns at each feature."""

import time
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

import pyarrow as pa

from wattdb.local import LocalCluster
from wattdb_bench.environment import Environment, describe_environment
from wattdb_bench.features.catalogue import FEATURES, Feature
from wattdb_bench.features.data import Data, make_data
from wattdb_bench.features.engines import Duck, Engine, Watt, drop_tables
from wattdb_bench.progress import step
from wattdb_bench.testbed import ClusterShape, LocalOptions, Testbed, scratch_directory
from wattdb_bench.tpch.answers import WrongAnswerError, find_difference
from wattdb_common.errors import InvalidError
from wattdb_common.machine import usable_cores

ROWS_PER_SCALE = 2_000_000

_ROWS_MIN = 2000


@dataclass(frozen=True, kw_only=True)
class FeaturesOptions:
    scale: float
    sizes: int
    """Each a tenth of the next."""
    rounds: int
    only: list[str]
    seed: int


@dataclass(frozen=True)
class Timing:
    """Medians."""

    feature: str
    rows: int
    duckdb_s: float
    wattdb_s: float

    @property
    def ratio(self) -> float:
        return self.wattdb_s / self.duckdb_s


@dataclass(frozen=True, kw_only=True)
class FeaturesResult:
    options: FeaturesOptions
    environment: Environment
    cluster: ClusterShape
    threads: int
    """Of DuckDB: those of all the nodes together, up to this machine's cores."""
    timings: list[Timing]


def run_features(options: FeaturesOptions, local: LocalOptions) -> FeaturesResult:
    words = [word.lower() for word in options.only] or [""]
    features = [each for each in FEATURES if any(word in each.name.lower() for word in words)]
    if not features:
        names = "; ".join(each.name for each in FEATURES)
        raise InvalidError(f"no feature has such a name. They are: {names}")
    largest = round(ROWS_PER_SCALE * options.scale)
    sizes = {max(_ROWS_MIN, largest // 10**power) for power in range(options.sizes)}
    threads = min(usable_cores(), (local.storage + local.processing) * local.threads)
    timings: list[Timing] = []
    for rows in sorted(sizes):
        with scratch_directory() as scratch, _cluster(scratch, local) as cluster:
            shape = Testbed(cluster.url, "main", local).shape()
            with closing(Duck(scratch, threads)) as duck, closing(Watt(cluster)) as watt:
                with step(f"Making and loading {rows:,} trips"):
                    data = make_data(rows, options.seed, scratch / "data")
                    for table, file in data.tables.items():
                        duck.load(table, file)
                        watt.load(table, file)
                    duck.copy_file()
                with step(f"Timing {len(features)} features") as update:
                    for done, feature in enumerate(features):
                        update(done / len(features), feature.name)
                        timings.append(_compare(feature, duck, watt, data, options.rounds))
    return FeaturesResult(
        options=options,
        environment=describe_environment(),
        cluster=shape,
        threads=threads,
        timings=timings,
    )


def _cluster(scratch: Path, local: LocalOptions) -> LocalCluster:
    return LocalCluster(scratch / "cluster", policy="static", copies=1, **asdict(local))


def _compare(feature: Feature, duck: Duck, watt: Watt, data: Data, rounds: int) -> Timing:
    times_s = []
    for _ in range(rounds):
        duckdb_s, expected = _time(feature, duck, data)
        wattdb_s, found = _time(feature, watt, data)
        if expected is not None and (difference := find_difference(feature.sql, expected, found)):
            raise WrongAnswerError(watt.name, feature.name, difference)
        times_s.append((duckdb_s, wattdb_s))
    return Timing(feature.name, data.rows, *map(median, zip(*times_s, strict=True)))


def _time(feature: Feature, engine: Engine, data: Data) -> tuple[float, pa.Table | None]:
    if feature.prepare:
        feature.prepare(engine, data)
    started_s = time.perf_counter()
    answer = feature.work(engine, data)
    elapsed_s = time.perf_counter() - started_s
    if feature.check:
        answer = feature.check(engine, data)
    drop_tables(engine, keep=list(data.tables))
    return elapsed_s, answer
