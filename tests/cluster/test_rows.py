import pyarrow as pa
import pytest

from wattdb_common.engine.batches import decode_batch, encode, pieces
from wattdb_common.proto.flight_pb2 import FlightData
from wattdb_common.proto.storage_pb2 import BuildStep, Done
from wattdb_common.proto.worker_pb2 import Output, Usage
from wattdb_common.rpc.rows import BUILD_STEP, OUTPUT
from wattdb_master.connections.arrow_stream import decode_batches, encode_batch, encode_schema


def rows(count):
    """With values that look like the marker between Arrow's messages."""
    return pa.record_batch(
        {
            "n": pa.array([-1] * count, pa.int32()),
            "b": pa.array([b"\xff" * 4] * count, pa.binary()),
            "d": pa.array([None, "x"] * count, pa.string())[:count].dictionary_encode(),
            "nothing": pa.nulls(count),
        }
    )


@pytest.mark.parametrize(("codec", "kind"), [(OUTPUT, Output), (BUILD_STEP, BuildStep)])
@pytest.mark.parametrize("count", [0, 1, 3, 200_000])
def test_framed_rows_are_the_protobuf_message_that_the_contract_names(codec, kind, count):
    batch = rows(count)
    framed = codec.serialize(codec.frame(pieces(batch)))
    assert kind.FromString(framed) == kind(arrow=encode(batch))
    assert decode_batch(codec.parse(framed)) == batch
    assert decode_batch(codec.parse(framed))["n"].buffers()[1].address % 8 == 0
    assert decode_batch(codec.parse(kind(arrow=encode(batch)).SerializeToString())) == batch


def test_other_messages_pass_as_they_are():
    for codec, message in (OUTPUT, Output(usage=Usage())), (BUILD_STEP, BuildStep(end=Done())):
        assert codec.parse(codec.serialize(message)) == message


@pytest.mark.parametrize("count", [0, 1, 3, 200_000])
@pytest.mark.parametrize("columns", [["n"], ["nothing"], ["b", "d"], ["d", "n", "nothing", "b"]])
def test_flight_data_holds_the_batch(count, columns):
    batch = rows(count + 1).select(columns).slice(1)
    messages = map(FlightData.FromString, [encode_schema(batch.schema), *encode_batch(batch)])
    assert list(decode_batches(messages)[1]) == [batch]
