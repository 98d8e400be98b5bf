"""Test hosts: each has namespaces of its own, and a 1 Gbit/s link to a bridge that goes nowhere.

The bridge is in the host named `operator`. All that a host runs ends when its first process does.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="namespaces need root")

SUBNET = "192.0.2"
STAND_INS = Path(__file__).with_name("stand_ins")
_SHAPING = "root tbf rate 1gbit burst 256kb latency 20ms"


class Host:
    def __init__(self, name, number):
        self.name = name
        self.address = f"{SUBNET}.{number}"
        self.port = f"port{number}"
        isolation = "--net --mount --uts --ipc --pid --fork --kill-child --mount-proc"
        self._holder = subprocess.Popen(
            ["unshare", *isolation.split(), "bash", "-c", "echo; read"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout.readline(), "could not make the namespaces"
        [first] = psutil.Process(self._holder.pid).children()
        self.pid = first.pid
        self._started = []
        self.shell(f"hostname {name} && ip link set lo up")

    def start(self, *command, **options):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("WATTDB")}
        enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--uts", "--ipc", "--pid"]
        process = subprocess.Popen(
            [*enter, *map(str, command)],
            env=environment,
            stdin=subprocess.DEVNULL,
            text=True,
            **options,
        )
        self._started.append(process)
        return process

    def run(self, *command, check=True):
        process = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        output, errors = process.communicate()
        assert not (check and process.returncode), output + errors
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def shell(self, script):
        return self.run("sh", "-ec", script).stdout

    def wattdb(self, *arguments, check=True):
        return self.run(sys.executable, "-m", "wattdb", *arguments, check=check)

    def take_own_files(self, directory):
        """From now on it changes only copies, and its systemctl and ethtool are stand-ins."""
        mounts = [
            f"mkdir {directory} && mount -t tmpfs tmpfs {directory}",
            f"cd {directory} && mkdir -m 1777 tmp",
        ]
        for top in ("etc", "home", "opt", "usr", "var"):
            layers = f"lowerdir=/{top},upperdir={directory}/{top},workdir={directory}/{top}.work"
            mounts.append(f"mkdir {top} {top}.work && mount -t overlay -o {layers} overlay /{top}")
        self.shell("\n".join(mounts))
        self.shell(
            f"""mount -t tmpfs -o mode=755 tmpfs /run
            mount -o remount,bind,ro /sys
            cp -r {shlex.quote(str(STAND_INS))} /opt/stand_ins && chmod -R a+rX /opt/stand_ins
            rm -f /usr/bin/systemctl /usr/sbin/ethtool
            install /opt/stand_ins/systemctl.py /usr/bin/systemctl
            printf '#!/bin/sh\\necho "$@" > /run/ethtool\\n' > /usr/sbin/ethtool
            chmod 755 /usr/sbin/ethtool
            echo 127.0.1.1 {self.name} >> /etc/hosts
            mount --bind {directory}/tmp /tmp"""
        )

    def close(self):
        self._holder.stdin.close()
        for process in self._started:
            process.kill()
            process.wait()
        self._holder.wait()


class Network:
    def __init__(self):
        self.operator = Host("operator", 1)
        self.hosts = []
        self.operator.shell(
            f"ip link add br0 up type bridge && ip address add {self.operator.address}/24 dev br0"
        )

    def add_host(self, name):
        host = Host(name, 10 + len(self.hosts))
        self.hosts.append(host)
        # Only here do the process ids of both hosts mean something.
        pair = f"{host.port} netns {self.operator.pid} type veth peer name eth0 netns {host.pid}"
        subprocess.run(["unshare", "--net", "ip", "link", "add", *pair.split()], check=True)
        self.operator.shell(
            f"ip link set {host.port} master br0 up && tc qdisc add dev {host.port} {_SHAPING}"
        )
        host.shell(
            f"ip address add {host.address}/24 dev eth0 && ip link set eth0 up\n"
            f"tc qdisc add dev eth0 {_SHAPING}"
        )
        return host

    def connect(self, host, connected):
        """Neither end is told of a cut."""
        self.operator.shell(f"ip link set {host.port} {'master br0' if connected else 'nomaster'}")

    def close(self):
        for host in (*self.hosts, self.operator):
            host.close()
