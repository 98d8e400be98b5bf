"""The rows of sys.nodes and sys.power_events."""

from typing import Any

import pyarrow as pa

from wattdb_master.cluster.accounts import USES, Account
from wattdb_master.cluster.members import Member
from wattdb_master.energy.messages import State

NODES_SCHEMA = pa.schema(
    {
        "name": pa.string(),
        "role": pa.string(),
        "state": pa.string(),
        "reason": pa.string(),
        "pid": pa.int64(),
        "cpu": pa.float64(),
        "memory_bytes": pa.int64(),
        "buffer_hit_ratio": pa.float64(),
        "watts": pa.float64(),
        "energy_source": pa.string(),
        "joules": pa.float64(),
        "cpu_s": pa.float64(),
        "wakes": pa.int64(),
        "cores": pa.float64(),
        "profile": pa.string(),
        "pin": pa.string(),
        "meter": pa.string(),
        "measured_joules": pa.float64(),
        **{f"{use}_joules": pa.float64() for use in (*USES, "always_on")},
    }
)
POWER_EVENTS_SCHEMA = pa.schema(
    {
        "time": pa.timestamp("us", tz="UTC"),
        "node": pa.string(),
        "from_state": pa.string(),
        "to_state": pa.string(),
        "reason": pa.string(),
    }
)


def member_row(member: Member) -> dict[str, Any]:
    load = member.load
    frozen = member.state in (State.SUSPENDING, State.ASLEEP, State.WAKING)
    has_process = member.visit or (frozen and member.has_reported and not member.profile.powers_off)
    has_ratio = has_process and load.HasField("buffer_hit_ratio")
    return _account_columns(member.account) | {
        "name": member.name,
        "role": member.record.role,
        "state": member.state.value,
        "reason": member.reason,
        "pid": load.pid if has_process else None,
        "memory_bytes": load.memory_bytes if has_process else None,
        "buffer_hit_ratio": load.buffer_hit_ratio if has_ratio else None,
        "wakes": member.wakes,
        "pin": member.record.pin,
    }


def master_row(account: Account, pid: int, memory_bytes: int) -> dict[str, Any]:
    return _account_columns(account) | {
        "name": "master",
        "role": "master",
        "state": State.AWAKE.value,
        "reason": "the master never sleeps",
        "pid": pid,
        "memory_bytes": memory_bytes,
        "buffer_hit_ratio": None,
        "wakes": 0,
        "pin": "awake",
    }


def _account_columns(account: Account) -> dict[str, Any]:
    return {
        "cpu": account.cpu,
        "watts": account.watts,
        "energy_source": account.source,
        "meter": account.meter,
        "joules": account.joules,
        "measured_joules": account.measured_joules,
        "cpu_s": account.cpu_s,
        "cores": account.cores,
        "profile": account.profile.name,
        **{f"{use}_joules": joules for use, joules in account.joules_by_use().items()},
        "always_on_joules": account.always_on_joules,
    }
