"""What the master's and the nodes' processes do first and last."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

from wattdb_common.errors import WattError
from wattdb_common.imports import hide_data_frames
from wattdb_common.launch import EXIT_REFUSED, print_error, stop_signals
from wattdb_common.logs import start_logging


def run_process(serve: Callable[[], None]) -> NoReturn:
    """Run `serve` until it fails, or until a signal raises KeyboardInterrupt in it."""
    hide_data_frames()
    status = 0
    try:
        start_logging()
        interrupt_on_stop_signals()
        serve()
    except KeyboardInterrupt:
        pass
    except WattError as error:
        print_error(error)
        status = EXIT_REFUSED
    except Exception:
        logging.exception("stopped by an unexpected error")
        status = 1
    sys.stdout.flush()
    # A normal exit would wait for the threads of calls still running.
    os._exit(status)


def interrupt_on_stop_signals() -> None:
    """The first signal raises KeyboardInterrupt. Later ones leave the cleaning up in peace."""

    def interrupt(*_: object) -> None:
        for number in stop_signals():
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in stop_signals():
        signal.signal(number, interrupt)
    arrivals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    threading.Thread(target=_pass_on, args=[arrivals], name="signals", daemon=True).start()


def _pass_on(arrivals: int) -> None:
    """The kernel may give a signal to any thread, and a blocked main thread would not notice."""
    while (number := os.read(arrivals, 1)[0]) not in stop_signals():
        pass
    _signal_main_thread(number)


def _signal_main_thread(number: int) -> None:
    main_thread = threading.main_thread().ident
    assert main_thread is not None
    signal.pthread_kill(main_thread, number)


def stop_main_thread() -> None:
    """Interrupt it even where it is blocked, and end the process if that does not stop it."""
    _signal_main_thread(signal.SIGTERM)
    threading.Event().wait(5)
    os._exit(1)
