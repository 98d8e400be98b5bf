"""Packs the running WattDB into a wheel, so that boards get exactly the release that deploys."""

import base64
import hashlib
import io
import zipfile
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

_PACKAGES = ("", "_bench", "_common", "_master", "_processing", "_storage")
_WHEEL = "Wheel-Version: 1.0\nGenerator: wattdb\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def own_wheel() -> tuple[str, bytes]:
    """Its file name and its bytes, which are the same for the same sources."""
    installed = metadata.distribution("wattdb")
    info = f"wattdb-{installed.version}.dist-info"
    contents = {}
    for suffix in _PACKAGES:
        spec = find_spec(f"wattdb{suffix}")
        assert spec is not None
        package = Path(spec.origin or "").parent
        for path in sorted(package.rglob("*")):
            name = path.relative_to(package.parent)
            if path.is_file() and "__pycache__" not in name.parts:
                contents[name.as_posix()] = path.read_bytes()
    for file in ("METADATA", "entry_points.txt"):
        contents[f"{info}/{file}"] = (installed.read_text(file) or "").encode()
    contents[f"{info}/WHEEL"] = _WHEEL.encode()
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in contents.items()]
    contents[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()

    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        for entry, data in contents.items():
            archive.writestr(zipfile.ZipInfo(entry), data, zipfile.ZIP_DEFLATED)
    return f"wattdb-{installed.version}-py3-none-any.whl", wheel.getvalue()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
