"""The process that looks after a local cluster: `wattdb up` itself, or one that it leaves."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import psutil

from wattdb.local.cluster import LocalCluster
from wattdb.local.layout import Options
from wattdb_common.directories import read_record, try_lock, wait_for_lock, write_record
from wattdb_common.errors import UnavailableError, UnsupportedError, WattError
from wattdb_common.launch import environment_with, launch_arguments, module_command
from wattdb_common.process import interrupt_on_stop_signals
from wattdb_common.running_master import find_master

_FILE = "supervisor.json"
_FORMAT = 1
_SHUT_DOWN_S = 15


def supervise(
    directory: Path, options: Mapping[str, Any], on_ready: Callable[[Options], None]
) -> None:
    """Run the cluster until a signal, or until its master ends."""
    interrupt_on_stop_signals()
    with LocalCluster(directory, **options) as cluster:
        master = find_master(directory / "master")
        record = {"pid": os.getpid(), "master_pid": master and master.pid}
        write_record(directory / _FILE, _FORMAT, record)
        with contextlib.suppress(KeyboardInterrupt):
            on_ready(cluster.layout.options)
            cluster.wait()


def start_detached(directory: Path, options: Mapping[str, Any]) -> Options:
    """Returns once the cluster takes queries."""
    interrupt_on_stop_signals()
    supervisor = subprocess.Popen(
        module_command("wattdb.local"),
        env=environment_with(directory, options),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert supervisor.stdout is not None
    try:
        try:
            outcome: Options | WattError = pickle.load(supervisor.stdout)
        except EOFError:
            outcome = WattError("the cluster did not start: try without --detach to see why")
        if isinstance(outcome, WattError):
            raise outcome
    except BaseException:
        supervisor.terminate()
        supervisor.wait()
        raise
    return outcome


def run_detached() -> None:
    """The other end of `start_detached`. If nobody hears the outcome, the cluster stops."""

    def report(outcome: Options | WattError) -> None:
        sys.stdout.buffer.write(pickle.dumps(outcome))
        sys.stdout.buffer.flush()

    directory, options = launch_arguments()
    try:
        supervise(directory, options, on_ready=report)
    except WattError as error:
        report(error)


def stop_cluster(directory: Path) -> None:
    """Returns once every process of the cluster has gone."""
    master = find_master(directory / "master")
    if master is None:
        raise UnavailableError(f"no cluster is running in {directory}")
    if unheld := try_lock(directory):
        unheld.close()
        raise UnsupportedError("`wattdb up` did not start this cluster: stop its services")
    record = read_record(directory / _FILE, _FORMAT)
    # A cluster inside another program has no supervisor, and stops when its master does.
    pid = record["pid"] if record and record["master_pid"] == master.pid else master.pid
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        process.terminate()
        process.send_signal(signal.SIGCONT)
        deadline = time.monotonic() + _SHUT_DOWN_S
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                process.kill()
            time.sleep(0.01)
    lock = wait_for_lock(directory, _SHUT_DOWN_S)
    if lock is None:
        raise UnavailableError(f"some process of the cluster in {directory} has not stopped")
    lock.close()
