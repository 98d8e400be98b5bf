import re
import tomllib
from dataclasses import fields
from datetime import time
from pathlib import Path

import pytest

from wattdb_common.config import AwakeWindow, EnergyConfig, MasterConfig, NodeConfig
from wattdb_common.config_file import (
    check_energy,
    read_energy_table,
    read_master_config,
    read_node_config,
)
from wattdb_common.errors import WattError
from wattdb_master.cluster.controls import controls_of
from wattdb_master.energy.controls import Controls, MinimumAwake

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


def test_the_manual_has_every_key_and_its_examples_are_valid(file, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/operations.md").read_text()
    for kind in (MasterConfig, NodeConfig, EnergyConfig, AwakeWindow):
        for field in fields(kind):
            assert f"`{re.sub('_(bytes|s)$', '', field.name)}`" in manual
    (tmp_path / "token.secret").write_text("0123456789abcdef")
    master, node = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    assert read_master_config(file(master), tmp_path).energy.schedule
    assert read_node_config(file(node), "storage", tmp_path).name == tomllib.loads(node)["name"]
