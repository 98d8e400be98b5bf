"""A request to stop, which reaches blocked threads without their polling for it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wattdb_common.errors import CancelledError, WattError


class Cancellation:
    """Any thread may cancel. The first reason stands."""

    def __init__(self) -> None:
        self.error: WattError | None = None
        self._lock = threading.Lock()
        self._callbacks: list[Callable[[], object]] = []

    def cancel(self, error: WattError | None = None) -> None:
        with self._lock:
            if self.error is not None:
                return
            self.error = error or CancelledError("the statement was cancelled")
            callbacks = list(self._callbacks)
        for callback in callbacks:
            callback()

    def check(self) -> None:
        if self.error is not None:
            raise self.error

    @contextmanager
    def calling(self, callback: Callable[[], object]) -> Iterator[None]:
        """Call `callback` if this is cancelled before the block ends, at once if it already is."""
        with self._lock:
            self._callbacks.append(callback)
            already_cancelled = self.error is not None
        try:
            if already_cancelled:
                callback()
            yield
        finally:
            with self._lock:
                self._callbacks.remove(callback)
