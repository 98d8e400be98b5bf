"""`wattdb deploy`, to test hosts that run a real sshd and a stand-in for systemd."""

import json
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from tests.cluster.processes import eventually
from tests.system.hosts import Network, needs_root
from wattdb.deploy.files import units_of
from wattdb.deploy.inventory import read_inventory

CHECKOUT = Path(__file__).parents[2]
DEPENDENCIES = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
INVENTORY = """
python = "/opt/own-python/bin/{python}"
wheels = "wheels"

[ssh]
user = "installer"
key = "key"
known_hosts = "known_hosts"

[master]
address = "{master}"
energy.policy = "static"

[nodes.storage-1]
address = "{node}"
role = "storage"
sleep = "suspend"
swap_dir = "/var/ssd/wattdb"
"""
SNAPSHOT = """find /etc/wattdb /etc/systemd/system /opt/wattdb /usr/local/bin -printf '%p %C@\\n'
cat /run/units/*.pid"""


def download_wheels(directory, *options):
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary", ":all:"]
    subprocess.run([*download, "--dest", directory, *options, *DEPENDENCIES], check=True)


def start_sshd(host, directory):
    host.take_own_files(directory / host.name)
    host.shell(
        f"""useradd --create-home --password '*' installer
        echo 'installer ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/installer
        echo '{(directory / "key.pub").read_text().strip()}' > /etc/ssh/installer.pub
        chmod 644 /etc/ssh/installer.pub && mkdir /run/sshd
        ssh-keygen -q -t ed25519 -N '' -f /run/sshd_key
        /usr/sbin/sshd -f /dev/null -h /run/sshd_key -o AuthorizedKeysFile=/etc/ssh/%u.pub \
            -o 'Subsystem=sftp internal-sftp' -o PasswordAuthentication=no"""
    )


@needs_root
@pytest.mark.timeout(1200)
def test_a_cluster_is_deployed_left_alone_upgraded_and_changed(tmp_path):
    download_wheels(tmp_path / "wheels")
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True
    )
    (tmp_path / "known_hosts").touch()
    inventory = tmp_path / "rack.toml"
    with closing(Network()) as network:
        hosts = master, node = [network.add_host(name) for name in ("master", "storage-1")]
        for host in hosts:
            start_sshd(host, tmp_path)
        python = f"python3.{sys.version_info.minor}"
        inventory.write_text(
            INVENTORY.format(master=master.address, node=node.address, python=python)
        )

        def deploy(*options, check=True):
            done = network.operator.wattdb("deploy", inventory, *options, check=False)
            logs = [host.shell("tail /run/units/*.log || true") for host in hosts]
            assert not (check and done.returncode), "\n".join([done.stdout, done.stderr, *logs])
            return done.stdout

        def wattdb(*arguments):
            return network.operator.wattdb(*arguments, "--url", url).stdout

        assert f"/opt/own-python/bin/{python} is missing" in deploy("--dry-run", check=False)
        for host in hosts:
            host.shell(f"mkdir /opt/own-python && mount --bind {sys.base_prefix} /opt/own-python")
        assert "storage-1: would install WattDB" in deploy("--dry-run")
        assert node.shell("ls -d /opt/wattdb /etc/wattdb || id wattdb || true") == ""
        assert not (tmp_path / "rack.secrets").exists()

        printed = deploy()
        url = (tmp_path / "rack.secrets/url").read_text().strip()
        wattdb("sql", "CREATE TABLE t AS FROM range(1000) r(n)")
        for host in hosts:
            host.shell("systemd-analyze verify --recursive-errors=no /etc/systemd/system/wattdb*")
            assert "wattdb" in host.shell("ps -o user= $(cat /run/units/wattdb.service.pid)")
            printed += host.shell("cat /run/units/*.log; find /etc /tmp -perm -o=r -name 'wattdb*'")
            assert host.shell("find /etc/wattdb -type f -perm /077") == "/etc/wattdb/ca.crt\n"
        for secret in (tmp_path / "rack.secrets").glob("*.secret"):
            assert secret.read_text().strip() not in printed
        assert node.shell("ls /etc/wattdb").split() == ["ca.crt", "token.secret", "wattdb.toml"]

        wattdb("node", "suspend", "storage-1")
        assert node.shell("cat /run/ethtool") == "-s eth0 wol g\n"
        assert "storage-1: is asleep" in deploy("--dry-run")
        before = [host.shell(SNAPSHOT) for host in hosts]
        assert deploy().splitlines()[:2] == ["master: is up to date", "storage-1: is up to date"]
        assert [host.shell(SNAPSHOT) for host in hosts] == before
        [_, row] = json.loads(wattdb("status", "--format", "json"))["nodes"]
        assert (row["wakes"], row["pin"]) == (1, "asleep")

        # Other wheels make another release.
        old_release = node.shell("ls -d /opt/wattdb/release-*")
        (tmp_path / "wheels/unused-1.0-py3-none-any.whl").touch()
        assert deploy().count("install WattDB") == 2
        [release] = node.shell("ls -d /opt/wattdb/release-*").split()
        assert release not in old_release
        assert release in node.shell("ps -wwo args= $(cat /run/units/wattdb.service.pid)")
        before = [host.shell(SNAPSHOT) for host in hosts]

        wattdb("node", "auto", "storage-1")
        inventory.write_text(inventory.read_text().replace('"suspend"', '"never"'))
        assert "storage-1: forbid sleep" in deploy()
        assert master.shell(SNAPSHOT) == before[0]
        assert "sleep" not in node.shell("ls /etc/systemd/system/wattdb*")
        assert wattdb("sql", "SELECT sum(n) FROM t", "--format", "csv").split()[-1] == "499500"

        (tmp_path / "rack.secrets").rename(tmp_path / "old.secrets")
        assert "deployed with other secrets" in deploy(check=False)
        deploy("--replace-secrets")
        assert network.operator.wattdb("status", "--url", url, check=False).returncode == 1
        url = (tmp_path / "rack.secrets/url").read_text().strip()
        eventually(
            lambda: wattdb("sql", "SELECT max(n) FROM t", "--format", "csv").split()[-1] == "999"
        )


@pytest.mark.parametrize("example", ["atom", "pi"])
def test_the_units_of_the_examples_pass_verification(tmp_path, example):
    inventory = read_inventory(CHECKOUT / f"deploy/{example}.toml")
    (tmp_path / "bin").mkdir()
    for program in ("wattdb", "ethtool"):
        (tmp_path / "bin" / program).symlink_to("/bin/true")
    for machine in (inventory.master, inventory.nodes[0]):
        units = units_of(machine, tmp_path, "eth0" if machine.wakes_on_lan else None)
        paths = [tmp_path / unit.path.name for unit in units]
        for path, unit in zip(paths, units, strict=True):
            path.write_text(unit.text.replace("/sbin/ethtool", f"{tmp_path}/bin/ethtool"))
        subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", *paths], check=True)
        exposure = ["systemd-analyze", "security", "--offline=true", "--threshold=30", paths[0]]
        subprocess.run(exposure, check=True)


@pytest.mark.timeout(600)
def test_every_dependency_has_a_wheel_for_64_bit_arm(tmp_path):
    # What Debian 12, and so Raspberry Pi OS, can run.
    platforms = ["manylinux2014_aarch64", *(f"manylinux_2_{n}_aarch64" for n in range(17, 37))]
    download_wheels(tmp_path, *(f"--platform={p}" for p in platforms))
    assert any(tmp_path.glob("duckdb-*aarch64*.whl"))
