"""WattDB works away from the checkout, with only its declared dependencies.

Installing needs a package index.
"""

import subprocess
import venv
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
BENCH = "bench energy --scale 0.01 --storage 2 --profile host --duration 2s --latency-target 1s"

pytestmark = pytest.mark.timeout(900)


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    directory = tmp_path_factory.mktemp("environment")
    venv.create(directory, with_pip=True)
    return directory


def wheel(pip, directory):
    run(pip, "wheel", "--no-deps", "--wheel-dir", directory, CHECKOUT)
    return next(directory.glob("*.whl"))


def git_url(pip, directory):
    """A repository of the files as they are now, committed or not."""
    run("git", "init", "--bare", directory)
    git = ["git", "--git-dir", directory, "--work-tree", CHECKOUT]
    run(*git, "add", "--all", cwd=CHECKOUT)
    run(*git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Test")
    return f"git+{directory.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_energy_benchmark_runs_once_installed(environment, source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    pip = environment / "bin" / "pip"
    run(pip, "uninstall", "--yes", "wattdb")
    run(pip, "install", "--no-compile", source(pip, tmp_path / "source"))

    (site,) = environment.glob("lib/*/site-packages")
    files = {
        path.relative_to(package.parent)
        for package in CHECKOUT.glob("[a-z]*/wattdb*/")
        for path in package.rglob("*.*")
        if "__pycache__" not in path.parts
    }
    assert len(files) > 50
    assert [path for path in files if not (site / path).exists()] == []

    assert "The policies compared" in run(environment / "bin" / "wattdb", *BENCH.split())
    assert (tmp_path / "energy-report.html").exists()
