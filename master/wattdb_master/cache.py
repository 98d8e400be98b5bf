"""A bounded cache, for plans and for results."""

import threading
from collections import OrderedDict
from collections.abc import Hashable


class Cache[Value]:
    """Forgets what was used longest ago. A key holds all that its value depends on."""

    def __init__(self, size_max: int) -> None:
        self._free = size_max
        self._entries: OrderedDict[Hashable, tuple[Value, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: Hashable, value: Value, size: int) -> None:
        with self._lock:
            if key in self._entries:
                self._free += self._entries.pop(key)[1]
            self._entries[key] = value, size
            self._free -= size
            while self._free < 0:
                self._free += self._entries.popitem(last=False)[1][1]
