"""`wattdb bench scale` at its smallest, which still starts six clusters."""

import json

import pytest

from tests.bench.test_commands import bench


@pytest.mark.timeout(600)
def test_scale_measures_three_sizes_beside_a_paced_duckdb_and_simulates_the_rest(tmp_path):
    run = bench(tmp_path, "scale --scale 0.1 --storage 2 --profile host --pace 0.8 --json f.json")
    assert run.returncode == 0, run.stderr
    result = json.loads((tmp_path / "f.json").read_text())
    assert [size["scale"] for size in result["sizes"]] == [0.01, 0.03, 0.1]
    for size in result["sizes"]:
        assert [each["nodes"] for each in size["cluster"]] == [1, 2]
        assert size["duckdb"]["cpu_s"] <= 0.85 * size["duckdb"]["seconds"]
    assert result["projection"]["rounds"]["100.0"][-1]["nodes"] == 1000
    assert "the master becomes the limit" in run.stdout
    assert "Throughput under a crowd" in (tmp_path / "scale-report.html").read_text()
