"""A value that is slow to make."""

import os
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

_Value = TypeVar("_Value")


class Once(Generic[_Value]):
    """Made by the first thread that calls it, while the others wait. A failure is not kept."""

    def __init__(self, make: Callable[[], _Value]) -> None:
        self._make = make
        self._value: _Value | None = None
        self._locks: dict[int, threading.Lock] = {}

    def __call__(self) -> _Value:
        if self._value is None:
            # A lock for each process, since a fork may copy one that another thread holds.
            with self._locks.setdefault(os.getpid(), threading.Lock()):
                if self._value is None:
                    self._value = self._make()
        return self._value
