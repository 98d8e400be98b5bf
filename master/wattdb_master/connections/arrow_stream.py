"""Arrow batches to and from FlightData, which carries one Arrow IPC message at a time."""

import io
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from wattdb_common.errors import InvalidError
from wattdb_common.proto.flight_pb2 import FlightData

_DATA_BODY_TAG = b"\xc2\x3e"
_MESSAGE_MARKER = b"\xff\xff\xff\xff"


def encode_schema(schema: pa.Schema) -> bytes:
    return _encode(pa.ipc.read_message(schema.serialize()))


def encode_batch(batch: pa.RecordBatch) -> Iterator[bytes]:
    """The FlightData for a batch, after one for each dictionary that it uses."""
    # Measured first, because a sink that has to grow copies everything again.
    sink = pa.MockOutputStream()
    _write(batch, sink)
    stream = pa.allocate_buffer(sink.size())
    _write(batch, pa.FixedSizeBufferWriter(stream))
    for message in islice(pa.ipc.MessageReader.open_stream(stream), 1, None):
        yield _encode(message)


def _write(batch: pa.RecordBatch, sink: pa.NativeFile) -> None:
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)


def _encode(message: pa.ipc.Message) -> bytes:
    # The body is appended by hand, because protobuf would copy it three times.
    header = FlightData(data_header=message.metadata.to_pybytes()).SerializeToString()
    if not message.body:
        return header
    return b"".join((header, _DATA_BODY_TAG, _varint(len(message.body)), message.body))


def _varint(number: int) -> bytes:
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*digits, number])


def decode_batches(messages: Iterator[FlightData]) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """The schema and the batches of an upload. One with no schema has no columns."""
    pieces = _PieceReader(messages)
    if pieces.exhausted():
        return pa.schema([]), iter(())
    try:
        reader = pa.ipc.open_stream(pieces)
    except (pa.ArrowException, OSError) as error:
        raise _malformed(error) from None
    return reader.schema, _validated(reader)


def _validated(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    try:
        for batch in reader:
            # DuckDB trusts offsets and UTF-8, and would store or crash on bad ones.
            batch.validate(full=True)
            yield batch
    except (pa.ArrowException, OSError) as error:
        raise _malformed(error) from None


def _malformed(error: Exception) -> InvalidError:
    return InvalidError(f"the upload is not valid Arrow data: {str(error).splitlines()[0]}")


class _PieceReader(io.RawIOBase):
    """An IPC stream made of FlightData. Arrow asks for it piece by piece, so none is copied."""

    def __init__(self, messages: Iterator[FlightData]) -> None:
        self._pieces = self._split(messages)
        self._piece = b""

    @staticmethod
    def _split(messages: Iterator[FlightData]) -> Iterator[bytes]:
        for message in messages:
            if header := message.data_header:
                yield _MESSAGE_MARKER + len(header).to_bytes(4, "little") + header
                if body := message.data_body:
                    yield body

    def readable(self) -> bool:
        return True

    def exhausted(self) -> bool:
        self._piece = self._piece or next(self._pieces, b"")
        return not self._piece

    def read(self, size: int = -1) -> bytes:
        if size == 0 or self.exhausted():
            return b""
        piece, self._piece = self._piece[:size], self._piece[size:]
        return piece
