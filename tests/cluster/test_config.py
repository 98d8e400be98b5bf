import re
import tomllib
from dataclasses import fields
from datetime import time
from pathlib import Path
from typing import get_args

import pytest

from wattdb.deploy.inventory import read_inventory
from wattdb_common.config import AwakeWindow, BoardConfig, EnergyConfig, MasterConfig, NodeConfig
from wattdb_common.config_file import (
    check_energy,
    read_energy_table,
    read_master_config,
    read_node_config,
)
from wattdb_common.devices import AnyMeter, AnySwitch
from wattdb_common.errors import WattError
from wattdb_master.cluster.controls import controls_of
from wattdb_master.energy.controls import Controls, MinimumAwake

DOCS = Path(__file__).parents[2] / "docs"
ENERGY = """
[energy]
latency_target = "1min"
power_cap_w = 120
min_awake_storage = 1
wakes_per_hour = 6

[[energy.schedule]]
days = ["Mon", "friday"]
start = "8:00"
end = 18:30:00
processing = 2
"""


@pytest.fixture
def file(tmp_path):
    def write(text):
        path = tmp_path / "wattdb.toml"
        path.write_text(text)
        return path

    return write


def test_units_are_read_and_paths_start_at_the_file(file, tmp_path):
    config = read_master_config(file('data_dir = "here"\nmemory = "1GB"'), tmp_path / "unused")
    assert (config.data_dir, config.memory_bytes) == (tmp_path / "here", 10**9)
    assert config.host == "127.0.0.1"


def test_a_file_saved_on_windows(file, tmp_path):
    assert read_master_config(file("\ufeffport = 1234\r\n"), tmp_path).port == 1234


def test_energy_settings_reach_the_controller(file, tmp_path):
    energy = read_master_config(file(ENERGY), tmp_path).energy
    assert controls_of(energy) == Controls(
        latency_target_s=60,
        power_cap_w=120,
        minimum_awake=(
            MinimumAwake(1, "storage"),
            MinimumAwake(2, "processing", ("mon", "fri"), time(8), time(18, 30)),
        ),
        wakes_per_hour=6,
    )
    assert check_energy(read_energy_table(file(ENERGY))) == energy


def test_tokens_are_generated_once_for_the_owner_alone_and_found_by_nodes(tmp_path):
    master = read_master_config(None, tmp_path)
    assert master.token != master.client_token
    assert read_master_config(None, tmp_path) == master
    assert read_node_config(None, "storage", tmp_path).token == master.token
    assert master.token not in repr(master)
    assert {path.stat().st_mode & 0o777 for path in master.data_dir.iterdir()} == {0o600}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('memroy = "1GB"', "unknown key memroy: did you mean memory?"),
        ("[energy]\npower_cap = 5", "unknown key energy.power_cap: did you mean power_cap_w?"),
        ("[[energy.schedule]]\nstrat = 1", "unknown key energy.schedule.strat"),
        ('policy = "static"', "belongs under [energy]"),
        ('memory = "lots"', "memory: 'lots' is not a size"),
        ("memory = 512", "memory: input should be greater than"),
        ("port = 70000", "port: input should be less than"),
        ('[energy]\nlatency_target = "0s"', "energy.latency_target: input should be greater"),
        ('[[energy.schedule]]\nstart = "08:00"', "energy.schedule.end: field required"),
        ('token = "short"', "token: string should have at least 16"),
        ('profile = "pi6"', "no profile 'pi6'"),
        ("port = ", "is not valid TOML"),
        ("data_dir = 3", "data_dir must be a path"),
        ('tokn_file = "x"', "did you mean token_file?"),
        ("energy = 1", "energy must be a table"),
        ('meter = "rapl"', "meter must be a table"),
        ('meter.kind = "rappel"', "meter.kind must be one of shelly, tasmota, rapl"),
        ('boards.a.switch = { kind = "gpio", lines = 4 }', "boards.a.switch.lines: did you mean"),
        ('boards.a.switch = { kind = "commands", on = "x y" }', "on: input should be a list"),
        ('boards.a.switch = { kind = "turing-pi", host = "t" }', "switch.slot: field required"),
        ('boards.a.meter = { kind = "shelly", host = "me:pw@x" }', "meter.host: string should"),
        ('boards.a.meter.kind = "rapl"', "must be one of shelly, tasmota"),
        ("boards.a.halted_below_w = 2", "needs boards.a.meter"),
        ('meter.kind = "rapl"\ncluster_meter.kind = "rapl"', "no meter beside it"),
        (
            "\n".join(f'boards.{name}.switch = {{ kind = "gpio", line = 4 }}' for name in "ab"),
            "a and b have one switch",
        ),
    ],
)
def test_a_wrong_file_names_the_key_and_leaves_nothing_behind(file, tmp_path, text, message):
    with pytest.raises(WattError, match=re.escape(message)):
        read_master_config(file(text), tmp_path)
    assert not (tmp_path / "master").exists()


def test_a_node_needs_its_own_role_and_the_token(file, tmp_path):
    with pytest.raises(WattError, match="is for a storage node"):
        read_node_config(file('role = "storage"'), "processing", tmp_path)
    with pytest.raises(WattError, match=r"token file .* does not exist"):
        read_node_config(None, "storage", tmp_path)


def test_beyond_loopback_tls_is_the_default_and_no_default_stops_a_board(file, tmp_path):
    assert not read_master_config(None, tmp_path).encrypted
    assert read_master_config(file('host = "0.0.0.0"'), tmp_path).encrypted
    local = read_node_config(None, "storage", tmp_path)
    assert (local.encrypted, local.sleep, local.sleep_command) == (False, "freeze", ())
    with pytest.raises(WattError, match=r"TLS needs a copy of the master's ca\.crt"):
        read_node_config(file('master = "192.0.2.1:7440"'), "storage", tmp_path)
    with pytest.raises(WattError, match="sleep_command goes with"):
        read_node_config(file('sleep = "halt"'), "storage", tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("data_dir", "data_dri", "unknown key master.data_dri: did you mean data_dir?"),
        ('user = "pi"', 'usr = "pi"', "unknown key ssh.usr"),
        ("port = 3", "port = 2", "storage-1 and storage-2 have one switch"),
        ("2.12", "2.11", "storage-1 and storage-2 have the same address"),
        ("2.12", "2.12; reboot", "nodes.storage-2.address must be a host name"),
        ("[ssh]", 'python = "/bin/python3; id"\n[ssh]', "python must be a plain, absolute path"),
        ("switch = ", "# ", "nodes.storage-1 halts, and so needs a switch"),
        ("/mnt/ssd/wattdb", "/home", "a directory of WattDB's own"),
        ("/mnt/ssd/wattdb", "/mnt/../etc", "a directory of WattDB's own"),
        ('"storage"', '"processing"', "at least one node needs"),
        ('sleep = "halt"', 'token = "0123456789abcdef"', "which `wattdb deploy` sets"),
        ('"pi5"', '"mine.toml"', "no profile"),
    ],
)
def test_a_wrong_inventory_is_refused_before_any_machine_is_touched(file, old, new, message):
    example = (DOCS.parent / "deploy/pi.toml").read_text()
    with pytest.raises(WattError, match=re.escape(message)):
        read_inventory(file(example.replace(old, new)))


def test_the_manual_has_every_key_and_its_examples_are_valid(file, tmp_path):
    manual, power = ((DOCS / page).read_text() for page in ("configuration.md", "power.md"))
    for page, kinds in [
        (manual, (MasterConfig, NodeConfig, EnergyConfig, AwakeWindow, BoardConfig)),
        (power, get_args(AnySwitch | AnyMeter)),
    ]:
        for field in (field for kind in kinds for field in fields(kind)):
            assert f"`{re.sub('_(bytes|s)$', '', field.name)}`" in page
    for example in re.findall(r"```toml\n(.*?)```", power, re.DOTALL):
        assert read_master_config(file(example), tmp_path).boards
    (tmp_path / "token.secret").write_text("0123456789abcdef")
    master, node = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    assert read_master_config(file(master), tmp_path).energy.schedule
    assert read_node_config(file(node), "storage", tmp_path).name == tomllib.loads(node)["name"]
