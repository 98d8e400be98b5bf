"""The gRPC service through which the master builds, copies and removes segments."""

import threading
from collections.abc import Iterator
from itertools import chain
from typing import Any

import grpc
import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.engine.batches import (
    decode_batch,
    empty_batch,
    encode,
    message_sized,
    read_lossless,
)
from wattdb_common.engine.resources import Resources
from wattdb_common.errors import CancelledError, ForbiddenError, UnavailableError, WattError
from wattdb_common.proto import storage_pb2 as messages
from wattdb_common.proto.storage_pb2_grpc import StorageServicer, StorageStub
from wattdb_common.proto.worker_pb2 import Usage
from wattdb_common.record_store import FOUNDED_KEY, RecordStore, catalog_messages, joined
from wattdb_common.rpc import watt_errors
from wattdb_common.segment_files import SegmentFiles
from wattdb_storage.build import build_segment, cursor_for
from wattdb_storage.page_buffer import PageBuffer

type Context = grpc.ServicerContext

_BATCH_ROWS = 16_384


class StorageService(StorageServicer):
    def __init__(
        self, resources: Resources, files: SegmentFiles, buffer: PageBuffer, catalog: RecordStore
    ) -> None:
        self._resources = resources
        self._files = files
        self._buffer = buffer
        self._catalog = catalog
        self._catalog_lock = threading.Lock()

    def Build(self, steps: Iterator[Any], context: Context) -> messages.Built:
        """The steps are the plan, then the rows as `RowsCodec` gives them, and then the end."""
        cancellation = Cancellation()
        context.add_callback(cancellation.cancel)
        plan = next(steps).plan

        def streamed() -> Iterator[pa.RecordBatch]:
            for step in steps:
                if not isinstance(step, memoryview):
                    return
                yield decode_batch(step)
            raise CancelledError("the rows of a segment were cut short")

        usage, database = Usage(), self._resources.database
        with self._resources.metering(usage), self._buffer.opening(plan.query.stored.segments):
            built = build_segment(database, self._files, plan, streamed(), cancellation)
        built.cpu_s = usage.cpu_s
        return built

    def Select(self, query: messages.Query, context: Context) -> Iterator[messages.Chunk]:
        cancellation = Cancellation()
        context.add_callback(cancellation.cancel)
        with (
            self._buffer.opening(query.stored.segments),
            cursor_for(self._resources.database, query, cancellation) as cursor,
        ):
            rows = read_lossless(cursor, query.sql, _BATCH_ROWS)
            for batch in message_sized(chain([empty_batch(rows.schema)], rows)):
                yield messages.Chunk(data=encode(batch))

    def Read(self, file: messages.SegmentFile, context: Context) -> Iterator[messages.Chunk]:
        for data in self._files.chunks(file.id):
            yield messages.Chunk(data=data)

    def Put(self, chunks: Iterator[messages.Chunk], context: Context) -> messages.Done:
        first = next(chunks)
        data = (chunk.data for chunk in chain([first], chunks))
        self._files.receive(first.file.id, first.file.checksum, data)
        return messages.Done()

    def Fetch(self, request: messages.FetchRequest, context: Context) -> messages.Done:
        try:
            with self._resources.channel(request.address) as channel, watt_errors(request.node):
                call = StorageStub(channel).Read(request.file)
                context.add_callback(call.cancel)
                data = (chunk.data for chunk in call)
                self._files.receive(request.file.id, request.file.checksum, data)
        except UnavailableError as error:
            # The master would take that to be about this node.
            raise WattError(str(error)) from None
        return messages.Done()

    def Verify(self, request: messages.SegmentFiles, context: Context) -> messages.SegmentIds:
        bad = [
            file.id for file in request.files if not self._files.is_sound(file.id, file.checksum)
        ]
        for segment in bad:
            self._files.set_aside(segment)
            self._buffer.close(segment)
        return messages.SegmentIds(ids=bad)

    def Remove(self, request: messages.Removal, context: Context) -> messages.Done:
        self._check_writer(request.writer)
        for segment in request.segments:
            self._files.remove(segment)
            self._buffer.close(segment)
        return messages.Done()

    def Claim(self, request: messages.ClaimRequest, context: Context) -> messages.Inventory:
        catalog, writer = self._catalog, request.writer
        with self._catalog_lock:
            if writer.lineage == catalog.lineage:
                if writer.term > catalog.term:
                    catalog.set_term(writer.term)
            elif not catalog.version or (request.insist and not catalog.get([FOUNDED_KEY])):
                catalog.start_afresh(writer.lineage, writer.term)
            return messages.Inventory(
                writer=messages.Writer(lineage=catalog.lineage, term=catalog.term),
                version=catalog.version,
                segments=self._files.ids(),
            )

    def WriteCatalog(
        self, changes: Iterator[messages.CatalogChange], context: Context
    ) -> messages.Done:
        whole = joined(changes)
        with self._catalog_lock:
            self._check_writer(whole.writer)
            if whole.after_version > self._catalog.version:
                raise UnavailableError("the node's catalog is older than the master thought")
            # A late call has an old version.
            if whole.version > self._catalog.version:
                records = ((record.key, record.value) for record in whole.records)
                self._catalog.write(whole.version, records, whole.removed, whole.kept or None)
        return messages.Done()

    def ReadCatalog(
        self, request: messages.Done, context: Context
    ) -> Iterator[messages.CatalogChange]:
        with self._catalog_lock:
            records, version = self._catalog.records(), self._catalog.version
        yield from catalog_messages(records, messages.CatalogChange(version=version))

    def _check_writer(self, writer: messages.Writer) -> None:
        if not self._catalog.lineage:
            raise UnavailableError("the node has a new disk, and has not caught up")
        if (writer.lineage, writer.term) != (self._catalog.lineage, self._catalog.term):
            raise ForbiddenError("another master has taken over this cluster's storage nodes")
