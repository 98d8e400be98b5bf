"""Encryption between the master and its nodes."""

import socket
import ssl
from datetime import UTC, datetime, timedelta

import grpc
import pytest

from tests.cluster.rig import NODE, QUERY, TOKEN, refusal_of
from wattdb_common.addresses import MASTER_NAME, NODE_NAME, split_address
from wattdb_common.authority import Authority, expiry_of
from wattdb_common.cancellation import Cancellation
from wattdb_common.errors import ForbiddenError, UnavailableError
from wattdb_common.proto import control_pb2, control_pb2_grpc
from wattdb_common.rpc import open_channel, watt_errors
from wattdb_master.cluster import certificates


@pytest.fixture
def rig(make_rig):
    return make_rig(tls=True, tls_names=("db.example.org",))


def certificate_at(rig, address, name):
    context = ssl.create_default_context(cadata=rig.cluster.certificates.ca)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    context.set_alpn_protocols(["h2"])
    with (
        socket.create_connection(split_address(address)) as plain,
        context.wrap_socket(plain, server_hostname=name) as secure,
    ):
        return secure.getpeercert()


def probe(channel):
    with channel, watt_errors(NODE):
        return control_pb2_grpc.AgentStub(channel).Probe(control_pb2.ProbeRequest(name=NODE))


def test_a_node_is_reached_only_through_tls_with_the_token(rig):
    rig.add_node()
    address = rig.cluster.address(NODE)
    assert probe(open_channel(address, TOKEN)).pid == rig.row()["pid"]
    with pytest.raises(ForbiddenError):
        probe(open_channel(address, rig.config.client_token))
    with pytest.raises(UnavailableError):
        probe(grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]))
    with pytest.raises(UnavailableError):
        probe(open_channel(address, TOKEN, MASTER_NAME))

    before = certificate_at(rig, address, NODE_NAME)
    assert before["notBefore"].endswith("1969 GMT")
    rig.cluster.pin(NODE, "asleep", wait=True)
    with rig.cluster.acquire(QUERY, Cancellation()):
        assert certificate_at(rig, address, NODE_NAME)["serialNumber"] != before["serialNumber"]


def test_node_and_master_each_refuse_a_stranger(rig, tmp_path):
    (tmp_path / "other.crt").write_text(Authority(tmp_path / "other.pem").ca)
    doubter = rig.start_node(ca_file=tmp_path / "other.crt")
    stranger = rig.start_node("storage-2", token="another-clusters-token")
    assert "certificate that is another cluster's" in doubter.stderr.readline()
    assert "refused the cluster token" in refusal_of(stranger)
    assert rig.cluster.storage_nodes() == []


def test_the_masters_certificate_renews_itself_and_outlasts_a_lost_clock(rig, monkeypatch):
    address = f"127.0.0.1:{rig.config.control_port}"
    first = certificate_at(rig, address, "db.example.org")
    assert certificate_at(rig, address, "127.0.0.1") == first
    later = datetime.now(UTC) + timedelta(days=400)
    monkeypatch.setattr(certificates, "_now", lambda: later)
    renewed = certificate_at(rig, address, MASTER_NAME)
    assert ssl.cert_time_to_seconds(renewed["notAfter"]) > (later + timedelta(700)).timestamp()

    rig.cluster.close()
    monkeypatch.setattr(certificates, "_now", lambda: datetime(1970, 1, 1, tzinfo=UTC))
    rig.start_master()
    assert certificate_at(rig, address, MASTER_NAME)["notAfter"] == renewed["notAfter"]
    assert expiry_of(rig.cluster.certificates.for_node()) > later
    assert {path.stat().st_mode & 0o077 for path in rig.config.data_dir.iterdir()} == {0}
