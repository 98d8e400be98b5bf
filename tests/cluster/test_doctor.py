import json
import socket
from contextlib import closing

import pytest

from tests.cluster import stand_ins
from tests.cluster.processes import error_of, eventually, start_wattdb, wattdb
from wattdb.admin import Admin
from wattdb.discovery import url_in
from wattdb.doctor import findings
from wattdb_common.profiles import load_profile
from wattdb_common.running_master import find_master

GB = 10**9


class Plug(stand_ins.TasmotaPlug):
    """Draws what the node behind it is doing."""

    admin = None

    def answer(self, *request):
        if row := self.admin and self.admin.node("good"):
            self.watts = 0.5 if row["state"] == "asleep" else 9 if row["cpu"] > 0.02 else 4
        return super().answer(*request)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    directory, running = tmp_path_factory.mktemp("doctor"), []

    def serve(role, name, settings):
        config = directory / f"{name}.toml"
        config.write_text(settings)
        running.append(start_wattdb("serve", role, "--config", config, "--dir", directory))

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with closing(Plug()) as plug:
        try:
            meter = f'kind = "tasmota", host = "{plug.host}", password = "{stand_ins.PASSWORD}"'
            settings = f'port = 0\nweb_port = 0\ncontrol_port = {port}\nenergy.policy = "static"'
            serve(
                "master", "master", f"{settings}\nboards.good.meter = {{ {meter} }}\n[boards.god]"
            )
            eventually(lambda: find_master(directory / "master"))
            node = f'master = "127.0.0.1:{port}"\nthreads = 1\n'
            serve("storage", "good", node + 'name = "good"')
            broken = f'meter = {{ kind = "rapl", path = "{directory}/none" }}\nswap_quota = "1MB"'
            halts = 'sleep = "halt"\nsleep_command = ["false"]'
            serve("processing", "bad", f'{node}name = "bad"\n{broken}\n{halts}')
            admin = Admin(url_in(directory))
            eventually(lambda: [row["state"] for row in admin.nodes()] == ["awake"] * 3)
            plug.admin = admin
            yield url_in(directory)
        finally:
            plug.admin = None
            for process in running:
                process.terminate()
                process.communicate()


def test_the_doctor_finds_what_is_wrong_and_leaves_the_pins_alone(url):
    Admin(url).pin("good", "asleep")
    doctor = start_wattdb("doctor", "--format", "json", "--url", url)
    output, errors = doctor.communicate()
    assert (doctor.returncode, errors[:12]) == (1, "error: found")
    found = {(f["node"], f["check"]): f for f in json.loads(output)["findings"]}
    for key, verdict, words in [
        (("good", "sleep"), "ok", "awake in"),
        (("good", "meter"), "ok", "it sees all that is plugged into it"),
        (("good", "clock"), "ok", "the master's"),
        (("master", "boards"), "warning", "[boards.god] names no node"),
        (("bad", "meter"), "problem", "rapl failed: cannot read"),
        (("bad", "swap"), "warning", "free in"),
        (("bad", "sleep"), "problem", "has no switch"),
    ]:
        assert (found[key]["verdict"], words in found[key]["found"]) == (verdict, True), found[key]
    assert all(bool(f["remedy"]) == (f["verdict"] != "ok") for f in found.values())
    assert [row["pin"] for row in Admin(url).nodes()] == ["awake", "asleep", "auto"]
    assert "no node is named 'god'" in error_of("doctor", "god", "--url", url)


def test_calibration_writes_a_profile_that_marks_what_it_could_not_measure(url, tmp_path):
    path = tmp_path / "board.toml"
    wattdb("doctor", "--calibrate", "good", "--phase", "6s", "--output", path, "--url", url)
    profile = load_profile(path)
    assert profile.asleep_w < 3 < profile.idle_w < 7 < profile.peak_w
    assert 'assumed = ["suspend_s", "switch_w"]' in path.read_text()


def disk(free_gb, medium=""):
    return {"path": "/x", "free_bytes": free_gb * GB, "total_bytes": 100 * GB, "medium": medium}


def test_the_verdicts_on_machines_that_are_not_at_hand():
    release = {"wattdb_version": "1", "duckdb_version": "2"}
    verdicts = [
        findings.judge_versions(release, release | {"wattdb_version": "2"}, "the master"),
        *findings.judge_link({"link_mbit": 100}),
        findings.judge_clock({"clock_ahead_s": -86400}),
        findings.judge_disk({"data": disk(5)}),
        findings.judge_swap({"swap": disk(50, "memory card"), "swap_quota_bytes": 9 * GB}),
        findings.judge_disk({"data": disk(0)}),
        findings.judge_disk({"data": disk(50, "memory")}),
        findings.judge_disk({"data": disk(50, "spinning")}),
    ]
    assert [finding.verdict for finding in verdicts] == ["warning"] * 5 + ["problem"] * 2 + ["ok"]
