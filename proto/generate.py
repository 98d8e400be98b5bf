"""Compile proto/*.proto into the package wattdb_common.proto, under the directory given."""

import subprocess
import sys
from pathlib import Path

PACKAGE = "wattdb_common/proto"


def generate(root: Path) -> None:
    sources = Path(__file__).parent
    command = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PACKAGE}={sources}"]
    for source in sorted(sources.glob("*.proto")):
        outputs = ["python", "pyi"]
        if "\nservice " in source.read_text():
            outputs.append("grpc_python")
        options = [f"--{output}_out={root}" for output in outputs]
        subprocess.run([*command, *options, f"{PACKAGE}/{source.name}"], check=True)


if __name__ == "__main__":
    generate(Path(sys.argv[1]))
