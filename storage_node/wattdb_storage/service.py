"""The gRPC service through which the master builds, copies and removes segments."""

import threading
from collections.abc import Iterator
from itertools import chain

import grpc
import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.engine.batches import decode_batch
from wattdb_common.engine.resources import Resources
from wattdb_common.errors import CancelledError, ForbiddenError
from wattdb_common.proto import storage_pb2 as messages
from wattdb_common.proto.storage_pb2_grpc import StorageServicer, StorageStub
from wattdb_common.record_store import RecordStore
from wattdb_common.rpc import watt_errors
from wattdb_common.segment_files import SegmentFiles
from wattdb_storage.build import build_segment
from wattdb_storage.page_buffer import PageBuffer

Context = grpc.ServicerContext


class StorageService(StorageServicer):
    def __init__(
        self, resources: Resources, files: SegmentFiles, buffer: PageBuffer, catalog: RecordStore
    ) -> None:
        self._resources = resources
        self._files = files
        self._buffer = buffer
        self._catalog = catalog
        self._catalog_lock = threading.Lock()

    def Build(self, steps: Iterator[messages.BuildStep], context: Context) -> messages.Built:
        cancellation = Cancellation()
        context.add_callback(cancellation.cancel)
        plan = next(steps).plan

        def streamed() -> Iterator[pa.RecordBatch]:
            for step in steps:
                if step.HasField("end"):
                    return
                yield decode_batch(step.arrow)
            raise CancelledError("the rows of a segment were cut short")

        with self._buffer.opening(plan.stored.segments):
            database = self._resources.database
            return build_segment(database, self._files, plan, streamed(), cancellation)

    def Read(self, file: messages.SegmentFile, context: Context) -> Iterator[messages.Chunk]:
        for data in self._files.chunks(file.id):
            yield messages.Chunk(data=data)

    def Put(self, chunks: Iterator[messages.Chunk], context: Context) -> messages.Done:
        first = next(chunks)
        data = (chunk.data for chunk in chain([first], chunks))
        self._files.receive(first.file.id, first.file.checksum, data)
        return messages.Done()

    def Fetch(self, request: messages.FetchRequest, context: Context) -> messages.Done:
        with self._resources.channel(request.address) as channel, watt_errors(request.node):
            call = StorageStub(channel).Read(request.file)
            context.add_callback(call.cancel)
            data = (chunk.data for chunk in call)
            self._files.receive(request.file.id, request.file.checksum, data)
        return messages.Done()

    def Verify(self, request: messages.SegmentFiles, context: Context) -> messages.SegmentIds:
        bad = [
            file.id for file in request.files if not self._files.is_sound(file.id, file.checksum)
        ]
        for segment in bad:
            self._buffer.remove(segment)
        return messages.SegmentIds(ids=bad)

    def Remove(self, request: messages.Removal, context: Context) -> messages.Done:
        self._check_writer(request.writer)
        for segment in request.segments:
            self._buffer.remove(segment)
        return messages.Done()

    def Claim(self, writer: messages.Writer, context: Context) -> messages.Inventory:
        catalog = self._catalog
        with self._catalog_lock:
            follows = writer.lineage == catalog.lineage and writer.term > catalog.term
            if follows or (writer.lineage and not catalog.version):
                catalog.set_writer(writer.lineage, writer.term)
            return messages.Inventory(
                writer=messages.Writer(lineage=catalog.lineage, term=catalog.term),
                version=catalog.version,
                segments=self._files.ids(),
            )

    def WriteCatalog(
        self, changes: Iterator[messages.CatalogChange], context: Context
    ) -> messages.Done:
        whole = messages.CatalogChange()
        for change in changes:
            whole.MergeFrom(change)
        with self._catalog_lock:
            self._check_writer(whole.writer)
            # A stream that was cut short has no version, and a late one has an old version.
            if whole.version > self._catalog.version:
                records = ((record.key, record.value) for record in whole.records)
                self._catalog.write(whole.version, records, whole.removed, whole.kept or None)
        return messages.Done()

    def ReadCatalog(self, request: messages.Done, context: Context) -> Iterator[messages.Record]:
        for key, value in self._catalog.records():
            yield messages.Record(key=key, value=value)

    def _check_writer(self, writer: messages.Writer) -> None:
        if (writer.lineage, writer.term) != (self._catalog.lineage, self._catalog.term):
            raise ForbiddenError("another master has taken over this cluster's storage nodes")
