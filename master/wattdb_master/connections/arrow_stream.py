"""Arrow batches to and from FlightData, which carries one Arrow IPC message at a time."""

import io
from collections.abc import Iterator
from itertools import groupby

import pyarrow as pa

from wattdb_common.engine.batches import pieces
from wattdb_common.errors import InvalidError
from wattdb_common.proto.flight_pb2 import FlightData
from wattdb_common.rpc.rows import field_head

_MESSAGE_MARKER = b"\xff\xff\xff\xff"


def encode_schema(schema: pa.Schema) -> bytes:
    return _encode(pa.ipc.read_message(schema.serialize()).metadata, [])


def encode_batch(batch: pa.RecordBatch) -> Iterator[bytes]:
    """The FlightData for a batch, after one for each dictionary that it uses."""
    # Arrow writes a marker, the header's size, the header, its padding if any, and then the body.
    runs = groupby(pieces(batch), lambda piece: type(piece) is bytes and piece == _MESSAGE_MARKER)
    _schema, *messages, _end = (list(run) for is_marker, run in runs if not is_marker)
    for size, header, *body in messages:
        padded = len(header) < int.from_bytes(size, "little")
        yield _encode(header, body[padded:])


def _encode(header: bytes | pa.Buffer, body: list[bytes | pa.Buffer]) -> bytes:
    header_head = field_head(FlightData.DATA_HEADER_FIELD_NUMBER, len(header))
    body_head = field_head(FlightData.DATA_BODY_FIELD_NUMBER, sum(map(len, body)))
    return b"".join([header_head, header, body_head, *body])


def decode_batches(messages: Iterator[FlightData]) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """The schema and the batches of an upload. One with no schema has no columns."""
    stream = _PieceReader(messages)
    if stream.exhausted():
        return pa.schema([]), iter(())
    try:
        reader = pa.ipc.open_stream(stream)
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
