"""Whether a node that registers may join, and what is then remembered of it."""

from dataclasses import fields
from typing import cast

import duckdb

from wattdb_common.addresses import is_loopback, split_address
from wattdb_common.config import Role, Sleep
from wattdb_common.errors import AlreadyExistsError, ForbiddenError, UnsupportedError
from wattdb_common.profiles import Profile
from wattdb_common.proto.control_pb2 import Registration
from wattdb_master.cluster.members import Member
from wattdb_master.cluster.registry import NodeRecord, Registry
from wattdb_master.energy.messages import GIGABIT_BYTES_PER_S

MASTER = "master"

_LOOPBACK_BYTES_PER_S = 1e9


def check_admission(node: Registration, registry: Registry, namesake: Member | None) -> None:
    if node.duckdb_version.split(".")[:2] != duckdb.__version__.split(".")[:2]:
        raise UnsupportedError(
            f"it has DuckDB {node.duckdb_version} and the master has {duckdb.__version__}: "
            "the minor versions must match"
        )
    if node.cluster_id not in ("", registry.cluster_id, *registry.former_ids):
        raise ForbiddenError(
            f"its data belongs to cluster {node.cluster_id}, "
            f"and this master leads cluster {registry.cluster_id}"
        )
    if node.disk_id in registry.removed:
        raise ForbiddenError("it was removed from the cluster: empty its directory to add it anew")
    if node.name == MASTER:
        raise AlreadyExistsError(f"a node cannot be named {MASTER}")
    if namesake and namesake.record.role != node.role:
        raise AlreadyExistsError(f"the cluster has a {namesake.record.role} node of that name")
    if namesake and namesake.visit and namesake.record.disk_id != node.disk_id:
        raise AlreadyExistsError(f"a node of that name is running at {namesake.visit.address}")


def record_of(node: Registration, namesake: Member | None) -> NodeRecord:
    profile = None
    if node.HasField("profile"):
        profile = Profile(**{f.name: getattr(node.profile, f.name) for f in fields(Profile)})
    return NodeRecord(
        name=node.name,
        role=cast(Role, node.role),
        disk_id=node.disk_id,
        wake_address=node.wake_address,
        mac=node.mac.hex(),
        profile=profile,
        threads=node.threads,
        cores=node.cores,
        memory_bytes=node.memory_limit_bytes,
        disk_bytes=node.disk_bytes,
        # Refreshed when the master stops, so that an ordinary wake writes nothing.
        disk_free_bytes=(namesake.record if namesake else node.load).disk_free_bytes,
        spinning_disk=node.spinning_disk,
        link_bytes_per_s=_link_bytes_per_s(node),
        pin=namesake.record.pin if namesake else "auto",
        sleep=cast(Sleep, node.sleep),
        wake_failed=namesake is not None and (namesake.record.wake_failed or namesake.overslept),
    )


def _link_bytes_per_s(node: Registration) -> float:
    if node.HasField("link_mbit"):
        return GIGABIT_BYTES_PER_S * node.link_mbit / 1000
    on_loopback = is_loopback(split_address(node.address)[0])
    return _LOOPBACK_BYTES_PER_S if on_loopback else GIGABIT_BYTES_PER_S
