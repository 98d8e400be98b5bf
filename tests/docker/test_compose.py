"""The compose file as shipped, from `up` to `down`. It needs Docker: `make test-docker`."""

import json
import os
import shutil
import socket
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from tests.cluster.processes import eventually, wattdb
from wattdb.admin import Admin
from wattdb.urls import parse_url

COMPOSE_FILE = Path(__file__).parents[2] / "deploy/compose.yaml"
COMPOSE = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
_OPTIONS = ["--file", COMPOSE_FILE, "--progress", "quiet"]

pytestmark = pytest.mark.timeout(1800)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL, **options)


class Project:
    """Under a name and on ports of its own, so that it touches no cluster of the user's."""

    def __init__(self):
        self.port = free_port()
        self._environment = os.environ | {
            "COMPOSE_PROJECT_NAME": f"wattdb-test-{os.getpid()}",
            "WATTDB_PORT": str(self.port),
            "WATTDB_WEB_PORT": str(free_port()),
        }

    def __call__(self, *arguments):
        return output_of(*COMPOSE, *_OPTIONS, *arguments, env=self._environment)

    def url(self):
        inside = self("exec", "-T", "master", "wattdb", "url")
        return replace(parse_url(inside), port=self.port).url

    def containers(self):
        return json.loads(output_of("docker", "inspect", *self("ps", "--quiet").split()))


@pytest.fixture
def compose():
    project = Project()
    yield project
    print(project("logs", "--tail", "20"))
    project("--profile", "tools", "down", "--volumes")


def test_a_day_with_the_compose_file(compose):
    compose("build")
    compose("up", "--wait", "--scale", "processing=2")
    url = compose.url()
    admin = Admin(url)
    names = ["master", "storage-1", "storage-2", "processing-1", "processing-2"]
    assert url.startswith("grpc+tls://")
    assert [(node["name"], node["cores"]) for node in admin.nodes()] == [(n, 1) for n in names]
    for container in compose.containers():
        settings = container["HostConfig"]
        assert (container["Config"]["User"], settings["CapDrop"]) == ("10001", ["ALL"])
        assert (settings["Memory"], settings["Privileged"]) == (2 * 2**30, False)
        assert not any("docker.sock" in mount["Source"] for mount in container["Mounts"])

    # It loads TPC-H, and fails unless every answer equals DuckDB's.
    wattdb("bench", "tpch", "--scale", 0.1, "--rounds", 1, "--url", url)
    wattdb("sql", "CREATE TABLE kept AS FROM range(100000) r(n)", "--url", url)

    def total():
        return wattdb("sql", "SELECT sum(n) FROM kept", "--format", "csv", "--url", url).split()[-1]

    eventually(lambda: {node["state"] for node in admin.nodes()[1:]} == {"asleep"}, 180)
    for container in compose.containers():
        states = output_of("docker", "top", container["Id"], "-o", "pid,stat").split()[3::2]
        is_master = container["Config"]["Hostname"] == "master"
        assert any(state.startswith("T") for state in states) != is_master
        output_of("docker", "exec", container["Id"], *health_check_of(container))
    assert total() == "4999950000"

    report = compose("run", "--rm", "-T", "bench", "--scale", "0.1", "--duration", "20s")
    assert report.lower().startswith("<!doctype html>")
    assert "modelled" in report
    assert parse_url(url).token not in report + compose("logs")

    compose("down")
    compose("up", "--wait", "--scale", "processing=2")
    assert compose.url() == url
    assert [node["name"] for node in admin.nodes()] == names
    assert total() == "4999950000"


def health_check_of(container):
    kind, *words = container["Config"]["Healthcheck"]["Test"]
    return words if kind == "CMD" else ["sh", "-c", *words]
