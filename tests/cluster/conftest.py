from contextlib import ExitStack, closing

import pytest

from tests.cluster.rig import Rig


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def make_rig(tmp_path, stack):
    return lambda **settings: stack.enter_context(closing(Rig(tmp_path, **settings)))


@pytest.fixture
def rig(make_rig):
    return make_rig()


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Writes stand-in programs, and leaves no other on the PATH."""
    directory = tmp_path / "bin"
    directory.mkdir()
    monkeypatch.setenv("PATH", str(directory))

    def write(name, script):
        path = directory / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return str(path)

    return write
