"""Await a job, or the items of an iterator. Either runs on a thread that a cancel stops."""

import asyncio
import contextlib
import contextvars
import functools
from collections import deque
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from typing import Any, Generic, ParamSpec, TypeVar

from .._core import inputs
from . import calls

P = ParamSpec("P")
T = TypeVar("T")

# The GIL is held while this many items are converted, and the loop waits for it.
MOST_ITEMS = 2048
# An iterator's thread also ends once it has given contents of this size.
MOST_BYTES = 4 << 20

_wraps = functools.partial(functools.wraps, assigned=("__name__", "__qualname__", "__doc__"))


class _Job(Generic[T]):
    """A function for a thread to call in a copy of the task's context, and its outcome."""

    _result: T

    def __init__(self, function: Callable[[], T]) -> None:
        self._function = function
        self._context = contextvars.copy_context()
        self._raised: list[BaseException] = []

    def __call__(self) -> None:
        try:
            self._context.run(inputs.input_batch_items.set, MOST_ITEMS)
            self._result = self._context.run(self._function)
        except BaseException as exception:
            self._raised.append(exception)
        finally:
            del self._function

    def result(self) -> T:
        if self._raised:
            raise self._raised.pop()
        return self._result

    def discard(self) -> None:
        """A traceback would keep the job's arguments until the next collection."""
        self._raised.clear()


async def run(function: Callable[[], T], changes: bool = True) -> T:
    """Return function(), or raise what it does. A cancel abandons the library's calls in it."""
    job = _Job(function)
    try:
        await calls.make(job, changes)
        return job.result()
    finally:
        job.discard()


# mypy keeps a function's overloads only through a call with no other argument.
def changing(job: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """The job as a coroutine function. A cancel waits for it to stop."""
    return _awaitable(job, changes=True)


def reading(job: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Likewise for a job that changes nothing, and so can be left to stop by itself."""
    return _awaitable(job, changes=False)


def _awaitable(job: Callable[P, T], changes: bool) -> Callable[P, Coroutine[Any, Any, T]]:
    @_wraps(job)
    async def awaited(*args: P.args, **keywords: P.kwargs) -> T:
        return await run(functools.partial(job, *args, **keywords), changes)

    return awaited


def iterable(function: Callable[P, Iterator[T]]) -> Callable[P, AsyncGenerator[T, None]]:
    """The function for `async for`. Its iterator may block only in next() and close()."""

    @_wraps(function)
    def iterate(*args: P.args, **keywords: P.kwargs) -> AsyncGenerator[T, None]:
        return _Prefetcher(function(*args, **keywords)).items()

    return iterate


class _Prefetcher(Generic[T]):
    """Runs an iterator some way ahead, on one thread after another.

    No thread waits for the consumer, who may be waiting for a thread in turn.
    """

    def __init__(self, iterator: Iterator[T]) -> None:
        # A thread takes it out to use it, so that only one can close it.
        self._unused: list[Any] = [iterator]
        self._ready: deque[T] = deque()
        self._wakers: list[Callable[[], object]] = []
        self._is_closed = False

    async def items(self) -> AsyncGenerator[T, None]:
        loop, news = asyncio.get_running_loop(), asyncio.Event()
        while self._unused:
            job = _Job(self._fetch)
            scheduler, call = calls.submit(job, changes=False)
            fetched: Any = call.future
            fetched.add_done_callback(lambda _: news.set())
            try:
                while self._ready or not fetched.done():
                    while self._ready:
                        yield self._ready.popleft()
                    news.clear()
                    self._wakers[:] = [functools.partial(loop.call_soon_threadsafe, news.set)]
                    if not (self._ready or fetched.done()):
                        await news.wait()
                fetched.result()
            except BaseException:
                self._is_closed = True
                ended = call.ended = loop.create_future()
                ends: list[Any] = [ended] if scheduler.cancel(call) else []
                if self._unused:
                    ends.append(calls.submit(self._close, changes=False)[1].future)
                if ends:
                    await asyncio.wait(ends, timeout=calls.CANCEL_SECONDS)
                call.ended = None
                raise
            job.result()

    def _fetch(self) -> None:
        iterator, size = self._unused.pop(), 0
        with contextlib.ExitStack() as ending:
            ending.callback(iterator.close)
            for count, item in enumerate(iterator, 1):
                self._ready.append(item)
                if self._wakers:
                    self._wakers.pop()()
                if isinstance(item, tuple) and isinstance(item[1], bytes):
                    size += len(item[1])
                if count == MOST_ITEMS or size >= MOST_BYTES or self._is_closed:
                    ending.pop_all()
                    self._unused.append(iterator)
                    break
        if self._is_closed:
            self._close()

    def _close(self) -> None:
        with contextlib.suppress(IndexError):
            self._unused.pop().close()
