"""A thread pool that shrinks. The standard one keeps a crowd's threads for ever."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

_Job = Callable[[], None]

IDLE_S_MAX = 5.0


class ThreadPool(Executor):
    """The thread that went idle last is used first, so the others time out, and it stays warm."""

    def __init__(self, threads_max: int, name: str, idle_s_max: float = IDLE_S_MAX) -> None:
        self._room = threads_max
        self._name = name
        self._idle_s_max = idle_s_max
        self._lock = threading.Lock()
        self._idle: list[SimpleQueue[_Job]] = []
        self._waiting: deque[_Job] = deque()

    def submit[Value](
        self, fn: Callable[..., Value], /, *args: Any, **kwargs: Any
    ) -> Future[Value]:
        future: Future[Value] = Future()
        job = partial(_run, future, partial(fn, *args, **kwargs))
        with self._lock:
            if self._idle:
                self._idle.pop().put(job)
            elif self._room:
                inbox: SimpleQueue[_Job] = SimpleQueue()
                inbox.put(job)
                threading.Thread(
                    target=self._work, args=[inbox], name=self._name, daemon=True
                ).start()
                self._room -= 1
            else:
                self._waiting.append(job)
        return future

    def _work(self, inbox: SimpleQueue[_Job]) -> None:
        while True:
            try:
                inbox.get(timeout=self._idle_s_max)()
            except Empty:
                with self._lock:
                    if inbox in self._idle:
                        self._idle.remove(inbox)
                        self._room += 1
                        return
                continue
            with self._lock:
                if self._waiting:
                    inbox.put(self._waiting.popleft())
                else:
                    self._idle.append(inbox)


def _run[Value](future: Future[Value], call: Callable[[], Value]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)
