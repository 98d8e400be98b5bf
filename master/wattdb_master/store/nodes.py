"""Calling storage nodes, keeping them awake, and knowing which of them are lost."""

import math
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.engine.batches import decode_batch
from wattdb_common.errors import CancelledError, LimitError, UnavailableError
from wattdb_common.proto.storage_pb2 import Query
from wattdb_common.rpc import watt_errors
from wattdb_common.rpc.rows import StorageStub
from wattdb_master.cluster.cluster import Cluster
from wattdb_master.cluster.grants import RefusedError
from wattdb_master.cluster.members import NodeInfo
from wattdb_master.energy.messages import State
from wattdb_master.store.placement import Shard

CALL_TIMEOUT_S = 60.0

_held: ContextVar[frozenset[str]] = ContextVar("held", default=frozenset())


class StorageNodes:
    def __init__(self, cluster: Cluster, lost_after_s: float) -> None:
        self.cluster = cluster
        self._lost_after_s = lost_after_s
        self._lost_at: dict[str, float] = {}

    def all(self) -> dict[str, NodeInfo]:
        return {node.name: node for node in self.cluster.storage_nodes()}

    def staying(self) -> list[str]:
        return [node.name for node in self.cluster.storage_nodes() if not node.leaving]

    def awake(self) -> frozenset[str]:
        return frozenset(node.name for node in self.cluster.storage_nodes() if node.awake)

    def is_running(self, name: str) -> bool:
        """A node that is only waking may have answered already."""
        try:
            return bool(self.cluster.address(name))
        except UnavailableError:
            return False

    def down(self) -> frozenset[str]:
        """Those that have failed, and have not served since."""
        return frozenset(self._lost_at.copy())

    def trusted(self) -> frozenset[str]:
        """Those whose copies count: neither leaving nor down for too long."""
        now = time.monotonic()
        return frozenset(n for n in self.staying() if now < self._lost_at.get(n, math.inf))

    def able(self, shards: Iterable[Shard]) -> list[frozenset[str]]:
        """For each shard, the nodes on which its new segments may be built."""
        anyone, down = frozenset(self.staying()), self.down()
        return [frozenset(shard.nodes) - down or anyone for shard in shards]

    def next_loss_s(self) -> float:
        now = time.monotonic()
        return min((at for at in self._lost_at.copy().values() if at > now), default=math.inf)

    def note_state(self, name: str, state: State) -> None:
        if state is State.DOWN:
            self._lost_at.setdefault(name, time.monotonic() + self._lost_after_s)
        elif state is State.AWAKE:
            self._lost_at.pop(name, None)

    @contextmanager
    def hold(
        self, needs: Iterable[Collection[str]], cancellation: Cancellation, *, wake: bool
    ) -> Iterator[tuple[str, ...]]:
        """Keep at least one node of each set awake. Gives every awake node among them."""
        if not self.cluster.storage_nodes():
            raise UnavailableError("no storage node has joined the cluster")
        sets, held = frozenset(map(frozenset, needs)), _held.get()
        with ExitStack() as stack:
            try:
                names = stack.enter_context(
                    self.cluster.hold(sets, cancellation, wake=wake)
                ).storage
            except RefusedError:
                # A node that waits to be suspended takes no new work, but may finish what it has.
                if wake or any(held.isdisjoint(each) for each in sets):
                    raise
                names = tuple(held & frozenset().union(*sets))
            stack.callback(_held.reset, _held.set(held.union(names)))
            yield names

    @contextmanager
    def calling(self, name: str, cancellation: Cancellation | None = None) -> Iterator[Any]:
        """A stub whose failures are WattErrors. If the node is gone, the cluster is told."""
        stub = StorageStub(self.cluster.channel(name))
        try:
            with watt_errors(name):
                yield stub
        except (CancelledError, UnavailableError) as error:
            if cancellation:
                cancellation.check()
            self.cluster.report_failure(name, str(error))
            raise UnavailableError(str(error)) from None
        except LimitError as error:
            raise LimitError(str(error).replace("the disk is", f"the disk of {name} is")) from None

    def call(self, name: str, method: str, request: object, cancellation: Cancellation) -> Any:
        """For a call that takes as long as its data needs."""
        with self.calling(name, cancellation) as stub:
            return result_of(getattr(stub, method).future(request), cancellation)

    def select(
        self, name: str, query: Query, cancellation: Cancellation
    ) -> Iterator[pa.RecordBatch]:
        """At least one batch."""
        with self.calling(name, cancellation) as stub:
            call = stub.Select(query)
            with cancellation.calling(call.cancel):
                for chunk in call:
                    yield decode_batch(chunk.data)


def result_of(future: Any, cancellation: Cancellation) -> Any:
    with cancellation.calling(future.cancel):
        try:
            return future.result()
        except Exception:
            cancellation.check()
            raise
