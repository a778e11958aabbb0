"""How long a call may wait for a model, and for another call that asks the same."""

from collections.abc import AsyncIterator, Hashable, Iterator
from contextlib import asynccontextmanager, contextmanager
from weakref import WeakValueDictionary

import anyio


class ModelError(Exception):
    """Why a model gave no answer, in words that are safe to show. It becomes a warning."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


class Deadline:
    """The time limit of one tool call, shared by all the model requests that it makes."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._at = anyio.current_time() + seconds

    @property
    def left(self) -> float:
        return self._at - anyio.current_time()

    @contextmanager
    def enforced(self) -> Iterator[None]:
        with anyio.CancelScope(deadline=self._at) as scope:
            yield
        if scope.cancelled_caught:
            raise ModelError(f"no answer came within {self._seconds:g} s (--model-timeout)")


class Turns:
    """Runs calls that need the same answer one at a time, so that only the first pays for it."""

    def __init__(self) -> None:
        self._queues: WeakValueDictionary[Hashable, anyio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, work: Hashable, deadline: Deadline) -> AsyncIterator[None]:
        queue = self._queues.setdefault(work, anyio.Lock())
        with deadline.enforced():
            await queue.acquire()
        try:
            yield
        finally:
            queue.release()
