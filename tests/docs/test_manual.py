"""The manual's examples run as they are written, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
PAGES = sorted([CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")])


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)


@pytest.fixture
def run(tmp_path):
    """Runs a program as a user would, whose cluster is in a directory of the test's."""
    variables = {name: value for name, value in os.environ.items() if "WATTDB" not in name}
    variables["WATTDB_DIR"] = str(tmp_path / "cluster")
    variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    yield run
    subprocess.run(["wattdb", "down"], env=variables, capture_output=True)


def test_the_first_hour(run, tmp_path):
    printed = run("bash", "-ec", "".join(examples("docs/first-hour.md", "sh")))
    assert re.search(r"Oceania\W+80\.7", printed)
    assert "restored\n1420\n" in printed
    assert len((tmp_path / "czechia.csv").read_text().splitlines()) == 11


def test_the_readme_and_the_python_examples(run, tmp_path):
    (tmp_path / "rides.csv").write_text("city,km\nOslo,3\nOslo,4\nBern,8\n")
    _install, *commands, _down = examples("README.md", "sh")[1].splitlines()
    assert re.search(r"Oslo\W+3\.5", run("bash", "-ec", "\n".join(commands)))
    [reading] = examples("README.md", "python")
    assert run("python", "-c", f"{reading}\nprint(rides.num_rows)") == "2\n"
    assert "717000" in run("python", "-c", examples("docs/clients.md", "python")[0])
    assert float(run("python", "-c", *examples("docs/operations.md", "python"))) > 0


def test_the_example_policy_serves_a_load(run, tmp_path):
    (tmp_path / "mine.py").write_text(*examples("docs/energy.md", "python"))
    simulate = "wattdb simulate --crowds --hours 0.2 --policy mine:OneSpare"
    assert "On time" in run("bash", "-c", f"PYTHONPATH=. {simulate}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
