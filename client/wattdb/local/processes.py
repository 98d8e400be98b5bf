"""The child processes of a local cluster."""

import contextlib
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from wattdb_common.errors import InvalidError, WattError
from wattdb_common.launch import environment_with, module_command
from wattdb_common.logs import FILE_VARIABLE

_SHUT_DOWN_S = 6


class Child:
    """Ends when its standard input closes, and so cannot outlive the process that started it.

    It shares the directory's lock, which is therefore free only once every child has gone.
    """

    def __init__(
        self, name: str, module: str, arguments: Iterable[object], logs: Path, lock: IO[bytes]
    ) -> None:
        self._name = name
        self.log = logs / f"{name}.log"
        with self.log.open("ab") as output:
            self._log_start = output.tell()
            self.process = subprocess.Popen(
                module_command(module),
                env=environment_with(*arguments) | {FILE_VARIABLE: str(self.log)},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[lock.fileno()],
                # Away from the terminal, so that after Ctrl-C they stop in order.
                start_new_session=True,
            )

    def failure(self) -> WattError:
        """Why it has ended."""
        with self.log.open(errors="replace") as output:
            output.seek(self._log_start)
            errors = [line for line in output if line.startswith("error: ")]
        if errors:
            return InvalidError(errors[0].removeprefix("error: ").strip())
        status = self.process.returncode
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        return WattError(f"{self._name} {how}: see {self.log}")


def end_all(children: Iterable[Child]) -> None:
    processes = [child.process for child in children]
    for process in processes:
        assert process.stdin is not None
        process.stdin.close()
    deadline = time.monotonic() + _SHUT_DOWN_S
    for process in processes:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
        process.kill()
        process.wait()
