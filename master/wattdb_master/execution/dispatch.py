"""Send the nodes their tasks, and stream the root's rows."""

import threading
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack
from functools import partial

import grpc
import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.engine.batches import decode_batch
from wattdb_common.errors import CancelledError, UnavailableError, WattError
from wattdb_common.proto.worker_pb2 import Task, Usage
from wattdb_common.rpc import from_rpc_error
from wattdb_common.rpc.rows import WorkerStub
from wattdb_master.cluster.cluster import Cluster

# Once the root has ended, the other tasks only have their usage left to report.
_USAGE_WAIT_S = 0.5


def dispatch(
    cluster: Cluster,
    tasks: Mapping[str, Task],
    root: str,
    cancellation: Cancellation,
    on_usage: Callable[[str, Usage], None],
) -> Generator[pa.RecordBatch]:
    """The first failure on any node stops them all, and is what is raised."""
    stop = Cancellation()
    reported = threading.Semaphore(0)

    def failed(node: str, error: grpc.RpcError) -> WattError:
        cause = from_rpc_error(error, node)
        # Had it been our own doing, `stop` would have its reason already.
        if isinstance(cause, CancelledError):
            cause = UnavailableError(f"{node} cannot be reached")
        stop.cancel(cause)
        return stop.error or cause

    def assisted(node: str, call: grpc.Future) -> None:
        if not call.cancelled():
            if error := call.exception():
                failed(node, error)
            else:
                on_usage(node, call.result())
        reported.release()

    with ExitStack() as stack:
        stack.enter_context(cancellation.calling(lambda: stop.cancel(cancellation.error)))
        calls: list[grpc.Future] = []
        stack.callback(lambda: [call.cancel() for call in calls])
        for node in [*(tasks.keys() - {root}), root]:
            try:
                stub = WorkerStub(cluster.channel(node))
                call = stub.Run(tasks[node]) if node == root else stub.Assist.future(tasks[node])
            except ValueError:
                # gRPC's way to say that the channel was closed meanwhile.
                raise UnavailableError(f"{node} cannot be reached") from None
            calls.append(call)
            stack.enter_context(stop.calling(call.cancel))
            if node != root:
                call.add_done_callback(partial(assisted, node))
        try:
            for output in calls[-1]:
                if isinstance(output, memoryview):
                    yield decode_batch(output)
                else:
                    on_usage(root, output.usage)
        except grpc.RpcError as error:
            raise failed(root, error) from None
        for _ in calls[:-1]:
            if not reported.acquire(timeout=_USAGE_WAIT_S):
                break
