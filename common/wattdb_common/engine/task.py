"""One node's part of one query: its fragments, each on a thread, joined by exchanges."""

import json
import logging
import time
from collections.abc import Generator, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing
from itertools import chain

import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.engine import batches, inbox, scans
from wattdb_common.engine.duck import interruptible
from wattdb_common.engine.outbox import Outbox
from wattdb_common.engine.resources import Resources
from wattdb_common.engine.swap import Spool
from wattdb_common.errors import WattError
from wattdb_common.proto.worker_pb2 import Fragment, Input, PipeName, Source, Stage, Task, Usage
from wattdb_common.rpc import watt_errors
from wattdb_common.rpc.rows import WorkerStub

log = logging.getLogger(__name__)


class TaskRun:
    """The first failure of any fragment cancels the others, and is what all their readers see."""

    def __init__(self, task: Task, resources: Resources) -> None:
        self.task = task
        self.cancellation = Cancellation()
        self.usage = Usage()
        self.stages = {
            each.number: self.usage.stages.add(number=each.number) for each in task.fragments
        }
        self.outboxes: dict[str, tuple[Outbox, Stage]] = {}
        """By the name of each of their pipes."""
        self._resources = resources
        self._senders: list[tuple[Fragment, Outbox]] = []
        self._running: list[Future[None]] = []
        for fragment in task.fragments:
            if fragment.outlets:
                outbox = Outbox(fragment.outlets, fragment.routed, resources.swap)
                self._senders.append((fragment, outbox))
                for outlet in fragment.outlets:
                    self.outboxes[outlet.pipe] = outbox, self.stages[fragment.number]

    @property
    def row_groups_scanned(self) -> int:
        return sum(stage.row_groups_scanned for stage in self.usage.stages)

    @property
    def row_groups(self) -> int:
        return sum(stage.row_groups for stage in self.usage.stages)

    def start(self) -> None:
        """Start every fragment but the root."""
        for fragment, outbox in self._senders:
            self._running.append(self._resources.threads.submit(self._send, fragment, outbox))

    def root_rows(self) -> Generator[pa.RecordBatch]:
        return self._rows(self.task.fragments[-1], self.cancellation)

    def wait(self) -> None:
        wait(self._running)

    def _send(self, fragment: Fragment, outbox: Outbox) -> None:
        with (
            self.cancellation.calling(lambda: outbox.cancellation.cancel(self.cancellation.error)),
            outbox.cancellation.calling(outbox.wake),
            closing(outbox),
        ):
            try:
                with closing(self._rows(fragment, outbox.cancellation)) as rows:
                    for batch in rows:
                        outbox.send(batch)
                outbox.end()
            except WattError as error:
                if outbox.unread:
                    self.cancellation.cancel(error)
            except Exception as error:
                log.exception("a fragment failed")
                self.cancellation.cancel(WattError(f"a fragment failed: {error}"))
            self.stages[fragment.number].spilled_bytes += outbox.spilled_bytes

    def _rows(self, fragment: Fragment, cancellation: Cancellation) -> Generator[pa.RecordBatch]:
        """At least one batch, so that an empty result still has a schema."""
        stage, started_s = self.stages[fragment.number], time.monotonic()
        with closing(self._computed(fragment, stage, cancellation)) as computed:
            for batch in computed:
                stage.rows += batch.num_rows
                ready_s = time.monotonic()
                stage.elapsed_s = ready_s - started_s
                yield batch
                stage.waited_s += time.monotonic() - ready_s
        stage.elapsed_s = time.monotonic() - started_s

    def _computed(
        self, fragment: Fragment, stage: Stage, cancellation: Cancellation
    ) -> Generator[pa.RecordBatch]:
        with ExitStack() as stack:
            inputs = stack.enter_context(ExitStack())
            cursors = self._resources.cursors
            borrowed = cursors.borrowed(self.task.settings, fragment, cancellation)
            cursor = stack.enter_context(borrowed)
            stack.enter_context(interruptible(cursor, cancellation))
            # Runs first: DuckDB cannot close a cursor while one of its scans waits for rows.
            stop_reading = Cancellation()
            stack.callback(stop_reading.cancel)
            stack.enter_context(cancellation.calling(stop_reading.cancel))
            opened = [self._open(each, stop_reading, inputs) for each in fragment.inputs]
            tables = {name: self._inline(name) for name in fragment.inline_tables}
            for each, rows in zip(fragment.inputs, opened, strict=True):
                tables[each.name] = self._scan(each, _timed(rows, stage), inputs, stage)
            sql = stack.enter_context(scans.reading(cursor, fragment.sql, tables))
            if fragment.plain:
                reader = batches.read_rows(cursor, sql, fragment.batch_rows)
            else:
                columns = cursors.columns(cursor, sql, fragment.form)
                reader = batches.read_lossless(cursor, sql, fragment.batch_rows, columns)
            stack.callback(reader.close)
            stack.callback(stop_reading.cancel)
            first = next(iter(reader), None)
            if first is None:
                yield batches.empty_batch(reader.schema)
            else:
                yield from batches.message_sized(chain([first], reader))
            # An input that was stopped looks like one that ended.
            cancellation.check()
            _count_profile(json.loads(cursor.get_profiling_information()), stage)

    def _open(self, wanted: Input, stop: Cancellation, stack: ExitStack) -> inbox.Batches:
        sources = [self._open_source(source, stop, stack) for source in wanted.sources]
        if wanted.merge:
            return inbox.merge(sources)
        return stack.enter_context(closing(inbox.interleave(sources, self._resources.threads)))

    def _open_source(self, source: Source, stop: Cancellation, stack: ExitStack) -> inbox.Batches:
        if not source.address:
            outbox, _ = self.outboxes[source.pipe]
            stack.enter_context(stop.calling(lambda: outbox.leave(source.pipe)))
            return self._until_stopped(outbox.read(source.pipe), stop)
        with self._resources.channel(source.address) as channel:
            call = WorkerStub(channel).Pull(PipeName(task=self.task.id, pipe=source.pipe))
        stack.enter_context(stop.calling(call.cancel))

        def pulled() -> Iterator[pa.RecordBatch]:
            with self._resources.channel(source.address), watt_errors(source.node):
                yield from map(batches.decode_batch, call)

        return self._until_stopped(pulled(), stop)

    def _until_stopped(self, rows: inbox.Batches, stop: Cancellation) -> inbox.Batches:
        try:
            yield from rows
            stop.check()
        except WattError as error:
            if not stop.error:
                self.cancellation.cancel(error)
            raise self.cancellation.error or error from None

    def _inline(self, name: str) -> scans.Scan:
        table = batches.decode_table(self.task.stored.inline_tables[name])
        return scans.rereadable(table.schema, table.to_batches(), table.num_rows)

    def _scan(
        self, wanted: Input, rows: inbox.Batches, stack: ExitStack, stage: Stage
    ) -> scans.Scan:
        head, whole = scans.read_ahead(rows, self._resources.read_ahead_bytes)
        schema, head_rows = head[0].schema, sum(batch.num_rows for batch in head)
        if whole:
            return scans.rereadable(schema, head, head_rows)
        rows = chain(scans.draining(head), rows)
        if not wanted.reread:
            return scans.stream(rows, max(wanted.estimated_rows, 2 * head_rows))
        spool = stack.enter_context(closing(Spool(self._resources.swap)))
        for batch in rows:
            spool.append(batch)
        stage.spilled_bytes += spool.size_bytes
        return scans.rereadable(schema, spool, spool.rows)


def _timed(rows: inbox.Batches, stage: Stage) -> inbox.Batches:
    asked_s = time.monotonic()
    for batch in rows:
        stage.waited_s += time.monotonic() - asked_s
        yield batch
        asked_s = time.monotonic()
    stage.waited_s += time.monotonic() - asked_s


def _count_profile(profile: dict[str, dict[str, int]], stage: Stage) -> None:
    stage.spilled_bytes += profile.get("system", {}).get("total_bytes_spilled", 0)
    stage.row_groups_scanned = profile.get("query", {}).get("total_row_groups_scanned", 0)
    stage.row_groups = profile.get("query", {}).get("total_row_groups_to_scan", 0)
