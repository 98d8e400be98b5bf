"""`wattdb simulate`, and the files that it reads."""

import json

import pytest

from wattdb_bench.simulator.traces import read_trace


@pytest.fixture
def simulate(command):
    return lambda arguments, **files: command(f"simulate {arguments}", **files)


def test_arrivals_give_the_plain_models_figures(simulate):
    options = "--nodes 1 --profile atom --policy static --latency-target 3s --format json"
    printed = simulate(f"--arrivals a {options}", a="second,work_s\n8,2\n0,4\n")
    figures = {"seconds": 10, "joules": 664, "floor_joules": 586, "on_time": 0.5, "wakes": 0}
    assert json.loads(printed).items() >= (figures | {"energy_source": "simulated"}).items()


def test_a_seed_repeats_a_trace_exactly(simulate):
    trace = "minute,requests\n0,100\n5,300\n"
    first = simulate("--trace t --profile atom", t=trace)
    assert "Simulated: adaptive on 9 atom nodes" in first
    assert first == simulate("--trace t --profile atom") != simulate("--trace t --seed 1")


def test_the_full_model_takes_measured_costs(simulate):
    costs = "name,work_s,offload_work_s,offload_bytes\nsort,2,1.8,1000000\n"
    arguments = "--trace t --costs c --nodes 1 --profile atom --format json"
    alone = json.loads(simulate(arguments, t="minute,requests\n0,70\n1,70\n", c=costs))
    helped = json.loads(simulate(f"{arguments} --processing 3"))
    assert helped["model"] == "full"
    assert alone["on_time"] < 0.5 < helped["on_time"]


def test_a_sweep_finds_each_rival_a_setting_that_wastes_less(simulate):
    printed = simulate(
        "--trace t --profile atom --sweep --format json", t="minute,requests\n0,30\n9,9"
    )
    runs = json.loads(printed)["runs"]
    usual = {run["policy"]: run["waste_watts"] for run in runs if not run["settings"]}
    swept = {run["policy"]: run["waste_watts"] for run in runs if run["settings"]}
    assert list(swept) == ["threshold", "hpa", "idle-timeout"]
    assert all(swept[name] < usual[name] < usual["static"] for name in swept)


@pytest.mark.parametrize(
    "text",
    [
        "minute,requests\n7,1.5\n9,3\n",
        "\ufeffRequests;Minute\r\n1,5;7\r\n\r\n3;9\r\n",
        "My trace\n\nminute\trequests\tnote\n9\t3\tlast\n7\t1.5\n",
    ],
)
def test_a_trace_is_read_as_spreadsheets_save_it(tmp_path, text):
    (tmp_path / "trace.csv").write_text(text)
    assert read_trace(tmp_path / "trace.csv") == [1.5, 0, 3]


@pytest.mark.parametrize(
    ("arguments", "text", "cause"),
    [
        ("", "", "give one of --trace FILE"),
        ("--trace missing", "", "cannot read missing"),
        ("--trace f", "a,b\n1,2", "no header with the columns minute,requests"),
        ("--trace f", "minute,requests\n", "no rows"),
        ("--trace f", "minute,requests\n1,many", "line 2: requests must be a number"),
        ("--trace f", "minute,requests\n1,2\n1,3", "minute 1 is listed twice"),
        ("--trace f", "minute;requests\n1;1.234", "could be a decimal or thousands"),
        ("--trace f", "minute,requests\n1,1e12", "over 50,000,000 queries"),
        ("--arrivals f", "second,work_s\n-1,1", "second must be a number from 0 up"),
        ("--crowds --nodes 0", "", "1 to 10,000 nodes"),
        ("--crowds --profile toaster", "", "no profile 'toaster'"),
        ("--crowds --power-cap 1", "", "power cap of 1 W"),
    ],
)
def test_a_mistake_is_named_in_one_line(simulate, arguments, text, cause):
    (line,) = simulate(arguments, f=text).splitlines()
    assert cause in line
