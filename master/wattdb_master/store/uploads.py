"""Rows on their way to a node that builds segments of them."""

import queue
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.engine.batches import message_sized, pieces
from wattdb_common.errors import WattError
from wattdb_common.proto.storage_pb2 import BuildStep, Built, Done, Query
from wattdb_common.rpc.rows import BUILD_STEP
from wattdb_master.catalog.contents import BUCKET
from wattdb_master.store.blueprints import Blueprint
from wattdb_master.store.nodes import StorageNodes, result_of

_MESSAGES_IN_FLIGHT = 4
_STALLED_S = 0.1
_END = BuildStep(end=Done())


class Upload:
    """One segment. Sending waits while the node is behind."""

    def __init__(
        self,
        nodes: StorageNodes,
        node: str,
        blueprint: Blueprint,
        cancellation: Cancellation,
        charge: Callable[[int], None],
    ) -> None:
        self.node, self.blueprint = node, blueprint
        self.rows = self.size_bytes = 0
        self._nodes = nodes
        self._cancellation = cancellation
        self._charge = charge
        self._steps: queue.Queue[BuildStep | bytes | None] = queue.Queue(_MESSAGES_IN_FLIGHT)
        order = ", ".join(blueprint.order())
        # Whatever Arrow has made of a type, the file has the declared one.
        casts = ", ".join(
            f"CAST({each.stored_name} AS {each.type}) AS {each.stored_name}"
            for each in blueprint.table.columns
        )
        rows = f"FROM (SELECT {casts}, {BUCKET} FROM streamed)"
        query = Query(sql=f"{rows} ORDER BY {order}" if order else rows)
        self._steps.put(BuildStep(plan=blueprint.plan(query, streamed=True)))
        with nodes.calling(node) as stub:
            self._call: Any = stub.Build.future(self._outgoing())

    def send(self, rows: pa.RecordBatch) -> None:
        for batch in message_sized([rows]):
            message = BUILD_STEP.frame(pieces(batch))
            self._put(message)
            self._charge(len(message))
            self.size_bytes += len(message)
        self.rows += rows.num_rows

    def end(self) -> None:
        self._put(_END)

    def result(self) -> Built:
        with self._nodes.calling(self.node, self._cancellation):
            built: Built = result_of(self._call, self._cancellation)
        return built

    def abandon(self) -> None:
        self._call.cancel()
        with suppress(queue.Full):
            self._steps.put_nowait(None)

    def _outgoing(self) -> Iterator[BuildStep | bytes]:
        while step := self._steps.get():
            yield step
            if step is _END:
                return

    def _put(self, step: BuildStep | bytes) -> None:
        while not self._call.done():
            self._cancellation.check()
            with suppress(queue.Full):
                self._steps.put(step, timeout=_STALLED_S)
                return
        self.result()
        raise WattError(f"{self.node} built a segment before it had all the rows")
