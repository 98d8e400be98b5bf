"""How one of WattDB's processes starts another that loads only what it needs."""

import base64
import os
import pickle
import signal
import sys
from typing import Any

# The environment, unlike the command line, is hidden from other users.
_VARIABLE = "WATTDB_LAUNCH"

EXIT_REFUSED = 78
"""The process has said why it cannot run, and starting it again would not help."""


def module_command(module: str) -> list[str]:
    # With -P, a file in the working directory cannot stand in for a library.
    return [sys.executable, "-P", "-m", module]


def environment_with(*arguments: object) -> dict[str, str]:
    """The environment for a child that is to find `arguments` in `launch_arguments`."""
    packed = base64.b64encode(pickle.dumps(arguments)).decode()
    return {"GRPC_VERBOSITY": "NONE", **os.environ, _VARIABLE: packed}


def launch_arguments() -> Any:
    if _VARIABLE not in os.environ:
        sys.exit("error: start this process through `wattdb up` or `wattdb serve`")
    return pickle.loads(base64.b64decode(os.environ.pop(_VARIABLE)))


def stop_signals() -> set[signal.Signals]:
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return {signal.SIGINT, signal.SIGTERM} | (set() if under_nohup else {signal.SIGHUP})


def print_error(error: object) -> None:
    """Say what went wrong, in one line."""
    lines = filter(None, (line.strip() for line in str(error).splitlines()))
    print("error:", *lines, file=sys.stderr, flush=True)
