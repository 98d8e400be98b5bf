from pathlib import Path

import wattdb_common.proto
from proto.generate import PACKAGE, generate


def generated_code(directory):
    return {path.name: path.read_text() for path in directory.glob("*_pb2*")}


def test_the_generated_code_is_what_make_proto_would_write(tmp_path):
    generate(tmp_path)
    committed = generated_code(Path(wattdb_common.proto.__file__).parent)
    assert committed
    assert committed == generated_code(tmp_path / PACKAGE)
