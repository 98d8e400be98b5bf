"""The wheel works away from the checkout. Building it needs a package index."""

import subprocess
import sys
from pathlib import Path

from tests.cluster.processes import wattdb

CHECKOUT = Path(__file__).parents[2]


def test_a_cluster_runs_from_the_installed_wheel(tmp_path, monkeypatch):
    site = tmp_path / "site"
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, CHECKOUT]
    subprocess.run(install, check=True)
    sources = {
        path.relative_to(package.parent)
        for package in CHECKOUT.glob("[a-z]*/wattdb*/")
        for path in package.rglob("*.*")
        if "__pycache__" not in path.parts
    }
    assert len(sources) > 50
    assert [path for path in sources if not (site / path).exists()] == []

    monkeypatch.chdir(tmp_path)
    variables = {"PYTHONPATH": site, "WATTDB_DIR": tmp_path / "cluster"}
    wattdb("up", "--detach", "--profile", "atom", **variables)
    try:
        statements = "CREATE TABLE t AS FROM range(10) r(n); SELECT sum(n) AS total FROM t"
        assert wattdb("sql", statements, "--format", "csv", **variables).split()[-1] == "45"
    finally:
        wattdb("down", **variables)
