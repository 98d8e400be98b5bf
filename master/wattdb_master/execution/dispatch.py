"""Send the nodes their tasks, and stream the root's rows."""

import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial

import grpc
import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.engine.batches import decode_batch
from wattdb_common.engine.inbox import interleave
from wattdb_common.errors import CancelledError, UnavailableError, WattError
from wattdb_common.proto.worker_pb2 import Task, Usage
from wattdb_common.rpc import from_rpc_error
from wattdb_common.rpc.rows import WorkerStub
from wattdb_common.rpc.transport import CALLS_MAX
from wattdb_common.thread_pool import ThreadPool
from wattdb_master.cluster.cluster import Cluster

# Once the root has ended, the other tasks only have their usage left to report.
_USAGE_WAIT_S = 0.5

_readers = ThreadPool(CALLS_MAX, "result")


def dispatch(
    cluster: Cluster,
    tasks: Mapping[str, Task],
    roots: Sequence[str],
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

    def rows_of(node: str) -> Iterator[pa.RecordBatch]:
        try:
            for output in calls[node]:
                if isinstance(output, memoryview):
                    yield decode_batch(output)
                else:
                    on_usage(node, output.usage)
        except grpc.RpcError as error:
            raise failed(node, error) from None

    calls: dict[str, grpc.Future] = {}
    assistants = tasks.keys() - set(roots)
    with ExitStack() as stack:
        stack.enter_context(cancellation.calling(lambda: stop.cancel(cancellation.error)))
        stack.callback(lambda: [call.cancel() for call in calls.values()])
        for node in [*assistants, *roots]:
            try:
                stub = WorkerStub(cluster.channel(node))
                start = stub.Run if node in roots else stub.Assist.future
                call = calls[node] = start(tasks[node])
            except ValueError:
                # gRPC's way to say that the channel was closed meanwhile.
                raise UnavailableError(f"{node} cannot be reached") from None
            stack.enter_context(stop.calling(call.cancel))
            if node in assistants:
                call.add_done_callback(partial(assisted, node))
        yield from stack.enter_context(closing(interleave(list(map(rows_of, roots)), _readers)))
        for _ in assistants:
            if not reported.acquire(timeout=_USAGE_WAIT_S):
                break
