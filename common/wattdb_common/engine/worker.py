"""The gRPC service through which a node runs its part of a query."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext

import grpc

from wattdb_common.engine.batches import pieces
from wattdb_common.engine.resources import Resources
from wattdb_common.engine.task import TaskRun
from wattdb_common.errors import WattError
from wattdb_common.proto.worker_pb2 import Output, PipeName, Stage, Task, Usage
from wattdb_common.proto.worker_pb2_grpc import WorkerServicer
from wattdb_common.rpc.rows import OUTPUT


class Worker(WorkerServicer):
    """`opening` makes a task's segments readable while it runs. A processing node has none."""

    def __init__(
        self,
        resources: Resources,
        opening: Callable[[TaskRun], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self._resources = resources
        self._opening = opening
        self._runs: dict[str, TaskRun] = {}
        self._changed = threading.Condition()
        # What exists by now lives as long as the process, so no collection need look at it.
        gc.freeze()

    def Run(self, task: Task, context: grpc.ServicerContext) -> Iterator[Output | bytes]:
        with self._running(task, context) as run, closing(run.root_rows()) as rows:
            for batch in rows:
                yield self._message(run, run.stages[task.fragments[-1].number], batch)
        yield Output(usage=run.usage)

    def Assist(self, task: Task, context: grpc.ServicerContext) -> Usage:
        with self._running(task, context) as run:
            run.wait()
            run.cancellation.check()
        return run.usage

    def Pull(self, name: PipeName, context: grpc.ServicerContext) -> Iterator[bytes]:
        context.add_callback(self._notify)
        with self._changed:
            self._changed.wait_for(lambda: name.task in self._runs or not context.is_active())
            run = self._runs.get(name.task)
        if run is None:
            return
        outbox, stage = run.outboxes[name.pipe]
        try:
            if context.add_callback(lambda: outbox.leave(name.pipe)):
                for batch in outbox.read(name.pipe):
                    yield self._message(run, stage, batch)
        finally:
            outbox.leave(name.pipe)

    def close(self) -> None:
        for run in list(self._runs.values()):
            run.cancellation.cancel()

    @staticmethod
    def _message(run: TaskRun, stage: Stage, batch: object) -> bytes:
        message = OUTPUT.frame(pieces(batch, compress=run.task.compress))
        stage.network_bytes += len(message)
        return message

    @contextmanager
    def _running(self, task: Task, context: grpc.ServicerContext) -> Iterator[TaskRun]:
        run = TaskRun(task, self._resources)
        if not context.add_callback(run.cancellation.cancel):
            run.cancellation.cancel()
        with self._opening(run), self._resources.metering(run.usage):
            with self._changed:
                self._runs[task.id] = run
                self._changed.notify_all()
            try:
                run.start()
                yield run
            except WattError as error:
                run.cancellation.cancel(error)
                raise
            finally:
                run.cancellation.cancel()
                run.wait()
                del self._runs[task.id]
                self._resources.swap.tidy()

    def _notify(self) -> None:
        with self._changed:
            self._changed.notify_all()
