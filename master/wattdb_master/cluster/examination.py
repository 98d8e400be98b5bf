"""The facts from which `wattdb doctor` judges a machine."""

import time
from dataclasses import asdict
from typing import Any

from google.protobuf.json_format import MessageToDict

from wattdb_common.addresses import is_loopback
from wattdb_common.config import MasterConfig
from wattdb_common.errors import UnavailableError
from wattdb_common.node import examination
from wattdb_common.proto import control_pb2, control_pb2_grpc
from wattdb_common.rpc import watt_errors
from wattdb_master.cluster.members import Member

_CALL_TIMEOUT_S = 10.0


def examine_master(config: MasterConfig) -> dict[str, Any]:
    found = examination.examine(config.host, config.data_dir, config.data_dir, 0)
    return _plain(found) | {
        "encrypted": config.encrypted,
        "on_loopback": is_loopback(config.host),
        "boards": sorted(config.boards),
    }


def examine_node(member: Member) -> dict[str, Any]:
    """It must be awake."""
    stub = control_pb2_grpc.AgentStub(member.current_visit().channel)
    with watt_errors(member.name):
        # The first call pays for the connection and the imports, which would blur the clock.
        for _ in range(2):
            asked_at = time.time()
            found = stub.Examine(control_pb2.ExamineRequest(), timeout=_CALL_TIMEOUT_S)
    round_trip_s = time.time() - asked_at
    cannot_wake = member.why_never_asleep
    if cannot_wake is None:
        try:
            member.driver.check()
        except UnavailableError as error:
            cannot_wake = str(error)
    return _plain(found) | {
        "round_trip_s": round_trip_s,
        "clock_ahead_s": found.unix_time_s - asked_at - round_trip_s / 2,
        "sleep": member.record.sleep,
        "cannot_wake": cannot_wake,
        "profile": asdict(member.profile),
        "cut_wait_s": member.suspend_s - member.profile.suspend_s,
    }


def burn(member: Member, seconds: float) -> None:
    stub = control_pb2_grpc.AgentStub(member.current_visit().channel)
    with watt_errors(member.name):
        timeout_s = min(seconds, examination.BURN_S_MAX) + 3 * _CALL_TIMEOUT_S
        stub.Burn(control_pb2.BurnRequest(seconds=seconds), timeout=timeout_s)


def _plain(found: control_pb2.Examination) -> dict[str, Any]:
    return MessageToDict(
        found, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
