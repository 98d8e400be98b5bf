"""`wattdb size`."""

import json

import pytest

import wattdb
from wattdb.local import LocalCluster


def steady(per_minute, minutes=10):
    return "minute,requests\n" + "".join(f"{minute},{per_minute}\n" for minute in range(minutes))


@pytest.fixture
def size(command):
    def run(arguments, **files):
        return json.loads(command(f"size {arguments} --profile atom --format json", **files))

    return run


def test_the_busiest_hour_decides_and_the_quiet_ones_save_energy(size):
    advice = size("--trace t --data 1GB --work 1s", t=steady(240) + "600,1\n")
    assert advice["storage"]["count"] in (5, 6, 7)
    assert advice["on_time"] >= 0.99
    assert advice["runs_out_first"] == "CPU"
    assert advice["adaptive"]["kwh"] < advice["always_on"]["kwh"] / 2
    year = advice["always_on"]
    assert year["cost"] == pytest.approx(year["watts"] * 24 * 365.25 / 1000 * 0.30)


def test_a_light_load_still_gets_two_copies(size):
    assert size("--trace t --data 1GB", t=steady(1))["storage"]["count"] == 2
    assert size("--trace t --data 1GB --copies 1")["storage"]["count"] == 1


def test_data_larger_than_a_disk_takes_whole_tiers(size):
    sizes = "--data 1TB --node-disk 500GB --scan 1GB --query-memory 100MB"
    advice = size(f"--trace t --work 1s {sizes}", t=steady(5))
    assert (advice["storage"]["count"], advice["copies"]) == (6, 2)
    assert 1e12 / 3 < advice["storage"]["disk_bytes"] <= 500e9
    assert advice["runs_out_first"] == "disk space"


def test_too_little_memory_is_named_with_what_would_do(size):
    advice = size("--trace t --data 10GB --work 1s --scan 1GB --query-memory 3GB", t=steady(5))
    assert advice["runs_out_first"] == "memory"
    assert advice["storage"]["memory_bytes"] == 8 * 2**30
    assert advice["storage"]["swap_bytes"] == 6e9


def test_sorts_get_processing_nodes_where_storage_nodes_are_fixed(size):
    costs = "work_s,offload_work_s,offload_bytes\n2,1.8,1000000\n"
    advice = size("--trace t --data 1GB --costs c --storage 1", t=steady(60), c=costs)
    assert advice["storage"]["count"] == 1
    assert 2 <= advice["processing"]["count"] <= 4


def test_a_running_cluster_is_sized_from_its_own_history(command, tmp_path):
    with LocalCluster(tmp_path / "cluster", storage=1, processing=0, profile="n100") as cluster:
        assert "has run no query" in command("size --dir cluster")
        with wattdb.connect(cluster.url) as connection, connection.cursor() as cursor:
            cursor.execute("CREATE TABLE t AS SELECT hash(n) AS n FROM range(200000) r(n)")
            for modulus in (2, 3, 5):
                cursor.execute(f"SELECT count(*) FROM t WHERE n % {modulus} = 0")
                cursor.fetchall()
        advice = json.loads(command("size --dir cluster --format json"))
    assert (advice["profile"], advice["storage"]["count"]) == ("n100", 2)
    assert advice["queries"] in (3, 4)
    assert 8 * 200_000 <= advice["data_bytes"] < 10e6


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--trace t", "give the size of the data"),
        ("--trace t --data 0", "--data must be above 0"),
        ("--trace t --data lots", "'lots' is not a size"),
        ("--trace t --arrivals t --data 1GB", "only one of"),
        ("--trace t --data 1GB --work 1s --costs t", "one of --work and --costs"),
        ("--trace t --data 1TB --storage 3", "--storage must be a multiple of 5"),
        ("--trace t --data 900TB", "sizing stops at 1,000 nodes"),
        ("--trace t --data 1GB --work 60s --storage 2", "not even 2 storage nodes"),
        ("--dir nowhere", "no cluster is running"),
    ],
)
def test_a_mistake_is_named_in_one_line(command, arguments, cause):
    (line,) = command(f"size {arguments}", t=steady(5)).splitlines()
    assert cause in line
