"""Watching real processes."""

import os
import subprocess
import sys
import time

import psutil


def eventually(condition, timeout_s=60):
    """The first true value of `condition`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def is_frozen(pid):
    return psutil.Process(pid).status() == psutil.STATUS_STOPPED


def processes_in(directory):
    """Every process with a file open under `directory`, as each of a cluster's has."""
    found = []
    for process in psutil.process_iter(["cmdline"]):
        if any(word.startswith("wattdb") for word in process.info["cmdline"] or ()):
            try:
                paths = [file.path for file in process.open_files()]
            except psutil.Error:
                continue
            if any(path.startswith(str(directory)) for path in paths):
                found.append(process)
    return found


def start_wattdb(*arguments, **variables):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("WATTDB")}
    return subprocess.Popen(
        [sys.executable, "-m", "wattdb", *map(str, arguments)],
        env=environment | {key: str(value) for key, value in variables.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def wattdb(*arguments, **variables):
    """What a command that succeeds prints."""
    command = start_wattdb(*arguments, **variables)
    output, errors = command.communicate()
    assert command.returncode == 0, errors
    return output


def error_of(*arguments, **variables):
    """The one line with which a command fails."""
    command = start_wattdb(*arguments, **variables)
    _, errors = command.communicate()
    assert command.returncode > 0
    [line] = errors.splitlines()
    assert line.startswith("error: ")
    return line
