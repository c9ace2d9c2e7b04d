"""A model's latest results, in memory."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from claimsieve.hashing import digest

Request = TypeVar("Request")
Reply = TypeVar("Reply")

_MOST_REPLIES = 20_000


class Recent(Generic[Request, Reply]):
    """A streamed answer is scored again as it grows, and a server keeps nothing on disk.

    It holds hashes and no text. Threads may share it, and `compute` runs with no lock held.
    """

    def __init__(self) -> None:
        self._replies: OrderedDict[str, Reply] = OrderedDict()
        self._lock = threading.Lock()

    def replies(
        self, requests: Sequence[Request], compute: Callable[[list[Request]], Sequence[Reply]]
    ) -> list[Reply]:
        keys = [digest(request) for request in requests]
        with self._lock:
            found = {key: self._replies[key] for key in keys if key in self._replies}
        new = {key: each for key, each in zip(keys, requests, strict=True) if key not in found}
        if new:
            found.update(zip(new, compute(list(new.values())), strict=True))
        with self._lock:
            for key, reply in found.items():
                self._replies[key] = reply
                self._replies.move_to_end(key)
            while len(self._replies) > _MOST_REPLIES:
                self._replies.popitem(last=False)
        return [found[key] for key in keys]
