"""`wattdb bench features`, as users run it, on very little data."""

import json
import os

from tests.bench.test_commands import bench
from wattdb_bench.features.catalogue import FEATURES

# An empty text matches every name, which takes about a minute.
ONLY = os.environ.get("WATTDB_FEATURES", "JSON,merge,skewed,dashboard,restore").split(",")


def test_the_chosen_features_are_timed_at_each_size_and_listed_worst_first(tmp_path):
    only = " ".join(f"--only={text}" for text in ONLY)
    run = bench(tmp_path, f"features --scale 0.002 --rounds 1 {only} --json f.json --report f.html")
    assert run.returncode == 0, run.stderr
    timings = json.loads((tmp_path / "f.json").read_text())["timings"]
    names = [each.name for each in FEATURES if any(text in each.name for text in ONLY)]
    assert [(each["rows"], each["feature"]) for each in timings] == [
        (rows, name) for rows in (2000, 4000) for name in names
    ]
    largest = sorted(
        timings[len(names) :],
        key=lambda each: (each["duckdb_s"] <= 0.1, each["duckdb_s"] / each["wattdb_s"]),
    )
    page = (tmp_path / "f.html").read_text()
    places = [page.rindex(f">{each['feature']}<".replace("'", "&#39;")) for each in largest]
    assert places == sorted(places)


def test_an_unknown_feature_is_answered_with_the_known_ones(tmp_path):
    run = bench(tmp_path, "features --only teleport")
    assert run.returncode == 1
    assert "join, anti" in run.stderr
