"""The part of a node that answers to the master: it registers, reports load, and suspends."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict

import duckdb
import grpc
import psutil

from wattdb_common.addresses import MASTER_NAME, join_address
from wattdb_common.config import NodeConfig
from wattdb_common.cpu_gauge import CpuGauge
from wattdb_common.devices.sampler import Sampler
from wattdb_common.errors import (
    AlreadyExistsError,
    ConflictError,
    ForbiddenError,
    NotFoundError,
    UnsupportedError,
    WattError,
)
from wattdb_common.node import hardware
from wattdb_common.node.board import Board
from wattdb_common.node.card_link import CardLink
from wattdb_common.node.identity import Identity
from wattdb_common.profiles import load_profile
from wattdb_common.proto import control_pb2, control_pb2_grpc
from wattdb_common.rpc import open_channel, watt_errors
from wattdb_common.rpc.tls import server_credentials
from wattdb_common.wake_on_lan import DISCARD_PORT, imitation_mac

log = logging.getLogger(__name__)

# Reports cost both ends CPU time, so an idle node only looks at its load, and seldom sends it.
_BUSY_PERIOD_S = 0.5
_IDLE_PERIOD_S = 1.0
_IDLE_REPORT_S = 30.0
_BUSY_CORES = 0.005
_RETRY_S = 0.02
_RETRY_S_MAX = 1.0
_CALL_TIMEOUT_S = 10.0
_RENEW_S = 30 * 86400.0
_REFUSALS = (AlreadyExistsError, ForbiddenError, UnsupportedError)


class Agent(control_pb2_grpc.AgentServicer):
    def __init__(
        self,
        config: NodeConfig,
        identity: Identity,
        card: CardLink | Board,
        buffer_hit_ratio: Callable[[], float | None],
    ) -> None:
        self._config = config
        self._identity = identity
        self._card = card
        self._buffer_hit_ratio = buffer_hit_ratio
        self._profile = asdict(load_profile(config.profile)) if config.profile else None
        self._boot_id = os.urandom(8).hex()
        self._process = psutil.Process()
        self._gauge = CpuGauge(min(config.threads, config.pace_cores or config.threads))
        self._lock = threading.Lock()
        self._epoch = 0
        self._failures = 0
        self._suspending = False
        self._suspend_answered = threading.Event()
        self._visit_over = threading.Event()
        self._complaint = ""
        self._pem = b""
        self._sampler = Sampler(config.meter) if config.meter else None
        if self._sampler:
            self._sampler.start(threading.Event(), lambda _: None)

    def Probe(self, request: control_pb2.ProbeRequest, _: object) -> control_pb2.Load:
        with self._lock:
            self._check_name(request.name)
            if self._suspending:
                raise ConflictError("it is suspending")
            self._epoch = max(self._epoch, request.epoch)
        return self._load()

    def Suspend(
        self, request: control_pb2.SuspendRequest, context: grpc.ServicerContext
    ) -> control_pb2.Load:
        with self._lock:
            self._check_name(request.name)
            if self._config.sleep == "never":
                raise UnsupportedError("it is set never to sleep")
            if not 0 < self._epoch <= request.epoch:
                raise ConflictError("it has restarted or been probed since it was told to suspend")
            first_request, self._suspending = not self._suspending, True
        if first_request and not context.add_callback(self._leave_to_suspend):
            self._leave_to_suspend()
        return self._load()

    def Examine(self, _request: object, _: object) -> control_pb2.Examination:
        from wattdb_common.node.examination import examine

        config = self._config
        host = hardware.reachable_host(config.host, config.master)
        return examine(host, config.data_dir, config.swap_dir, config.swap_quota_bytes)

    def Burn(self, request: control_pb2.BurnRequest, _: object) -> control_pb2.Load:
        from wattdb_common.node.examination import burn

        burn(self._config.threads, request.seconds)
        return self._load()

    def credentials(self) -> grpc.ServerCredentials | None:
        """With TLS, waits until the master has given this node a certificate."""
        if not self._config.encrypted:
            return None
        while not self._pem:
            self._call_master(self._certify)
        self._failures = 0
        return server_credentials(lambda: self._pem)

    def run(self, port: int) -> None:
        """Attend the master, across sleeps and its restarts. Raises if it refuses this node."""
        while True:
            self._visit_over = threading.Event()
            if self._suspend_answered.is_set():
                self._sleep()
            else:
                self._call_master(lambda stub: self._attend(stub, port, self._visit_over))

    def _call_master(self, call: Callable[[control_pb2_grpc.MembershipStub], None]) -> None:
        """On a new connection, for none outlives a sleep. Pauses before the next may follow."""
        config = self._config
        try:
            with (
                open_channel(config.master, config.token, MASTER_NAME) as channel,
                watt_errors("the master"),
            ):
                call(control_pb2_grpc.MembershipStub(channel))
        except _REFUSALS:
            raise
        except (WattError, OSError) as error:
            if str(error) != self._complaint:
                log.info("waiting for the master at %s: %s", config.master, error)
            self._complaint = str(error)
        self._failures += 1
        self._suspend_answered.wait(min(_RETRY_S * self._failures, _RETRY_S_MAX))

    def _certify(self, stub: control_pb2_grpc.MembershipStub) -> None:
        if self._config.encrypted:
            self._pem = stub.Certify(control_pb2.CertifyRequest(), timeout=_CALL_TIMEOUT_S).pem

    def _sleep(self) -> None:
        self._card.suspend()
        if self._sampler:
            self._sampler.break_run()
        with self._lock:
            self._suspend_answered.clear()
            self._suspending = False
        self._failures = 0

    def _check_name(self, name: str) -> None:
        if name != self._config.name:
            raise NotFoundError(f"{self._config.name} now has the address of {name}")

    def _leave_to_suspend(self) -> None:
        self._suspend_answered.set()
        self._visit_over.set()

    def _attend(
        self, stub: control_pb2_grpc.MembershipStub, port: int, over: threading.Event
    ) -> None:
        """One visit. It begins with a new certificate, since a sleep may have outlasted the old."""
        self._certify(stub)
        call = stub.Attend(self._messages(self._registration(port), over))
        try:
            if welcome := next(call, None):
                self._identity.join(welcome.cluster_id)
                self._card.report_profile(welcome.wake_s, welcome.powers_off)
                if self._complaint:
                    log.info("%s has joined the master", self._config.name)
                self._failures, self._complaint = 0, ""
                if call.add_callback(over.set):
                    while not over.wait(_RENEW_S):
                        self._certify(stub)
            if call.done():
                call.result()
        finally:
            over.set()

    def _messages(
        self, registration: control_pb2.Registration, over: threading.Event
    ) -> Iterator[control_pb2.NodeMessage]:
        yield control_pb2.NodeMessage(registration=registration)
        reported_at, was_busy = time.monotonic(), False
        while not over.wait(_BUSY_PERIOD_S if was_busy else _IDLE_PERIOD_S):
            self._gauge.sample()
            busy = self._gauge.share * self._gauge.cores > _BUSY_CORES
            metered = self._sampler is not None
            if busy or was_busy or metered or time.monotonic() - reported_at >= _IDLE_REPORT_S:
                reported_at = time.monotonic()
                yield control_pb2.NodeMessage(load=self._load())
            was_busy = busy

    def _load(self) -> control_pb2.Load:
        self._gauge.sample()
        return control_pb2.Load(
            pid=self._process.pid,
            boot_id=self._boot_id,
            cpu=self._gauge.share,
            cpu_s=self._gauge.used_s,
            memory_bytes=self._process.memory_info().rss,
            disk_free_bytes=psutil.disk_usage(str(self._config.data_dir)).free,
            buffer_hit_ratio=self._buffer_hit_ratio(),
            sample=asdict(self._sampler.latest) if self._sampler else None,
        )

    def _registration(self, port: int) -> control_pb2.Registration:
        config = self._config
        host = hardware.reachable_host(config.host, config.master)
        interface = hardware.interface_with(host)
        wake_address = join_address(host, config.wake_port)
        mac = imitation_mac(config.token, config.name)
        if config.sleep != "freeze":
            wake_port = config.wake_port or DISCARD_PORT
            wake_address = interface.broadcast and join_address(interface.broadcast, wake_port)
            mac = bytes.fromhex((config.mac or interface.mac).replace(":", "").replace("-", ""))
        spinning_disk = config.spinning_disk
        if spinning_disk is None:
            spinning_disk = hardware.medium_of(config.data_dir) == "spinning"
        return control_pb2.Registration(
            name=config.name,
            role=config.role,
            cluster_id=self._identity.cluster_id,
            disk_id=self._identity.disk_id,
            duckdb_version=duckdb.__version__,
            address=join_address(host, port),
            wake_address=wake_address,
            mac=mac,
            sleep=config.sleep,
            profile=self._profile,
            threads=config.threads,
            cores=self._gauge.cores,
            memory_limit_bytes=config.memory_bytes,
            disk_bytes=psutil.disk_usage(str(config.data_dir)).total,
            spinning_disk=spinning_disk,
            link_mbit=config.link_mbit or interface.link_mbit,
            load=self._load(),
        )
