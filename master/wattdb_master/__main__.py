"""The master's process, as `wattdb up` and `wattdb serve` start it."""

import logging
import sys
import threading

from wattdb_common.launch import launch_arguments
from wattdb_common.process import run_process, stop_main_thread


def _stop_when_supervisor_is_gone() -> None:
    sys.stdin.buffer.read()
    stop_main_thread()


def _serve() -> None:
    config, local_directory, expected_nodes = launch_arguments()
    if local_directory:
        threading.Thread(target=_stop_when_supervisor_is_gone, daemon=True).start()
    from wattdb_master.master import running_master

    with running_master(config, local_directory, expected_nodes) as master:
        logging.info("the master takes queries on port %d", master.port)
        # A signal that reaches another thread does not end this one's wait.
        while True:
            threading.Event().wait(1)


run_process(_serve)
