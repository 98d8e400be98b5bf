"""The note by which commands on the master's machine find it."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from wattdb_common.directories import read_record, try_lock, write_record

_FILE = "running.json"
_FORMAT = 1


@dataclass(frozen=True)
class RunningMaster:
    pid: int
    host: str
    port: int
    client_token: str
    ca: str = field(default="", kw_only=True)
    """The certificate to trust, if the master uses TLS."""

    def announce(self, data_dir: Path) -> None:
        write_record(data_dir / _FILE, _FORMAT, asdict(self))


def withdraw_announcement(data_dir: Path) -> None:
    (data_dir / _FILE).unlink(missing_ok=True)


def find_master(data_dir: Path) -> RunningMaster | None:
    record = read_record(data_dir / _FILE, _FORMAT)
    if record is None:
        return None
    if lock := try_lock(data_dir):  # It was killed, and left its note behind.
        lock.close()
        return None
    return RunningMaster(**record)


def cluster_directory(given: Path | None) -> Path:
    """The directory given, else WATTDB_DIR, else the user's default."""
    data_home = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    directory = given or os.environ.get("WATTDB_DIR") or data_home / "wattdb"
    return Path(directory).expanduser().absolute()
