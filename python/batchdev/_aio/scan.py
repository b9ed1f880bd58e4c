"""A scan for asyncio: its entries one by one, or all of its paths at once."""

import functools
import os
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from typing import Any, AnyStr, ParamSpec, TypeVar

from .._core.stats import Stats
from .._tree.entry import Entry
from .._tree.scan import Scan
from .jobs import iterable, run

P = ParamSpec("P")
# A kind of Entry. mypy would settle on str if scanning() were generic in AnyStr.
T = TypeVar("T")


class AsyncScan(AsyncGenerator[T, None]):
    """Use it once: in `async for`, or by awaiting paths() or columns()."""

    def __init__(self, scan: Iterator[T]) -> None:
        """Private."""
        self._unused = [scan]
        self._items: AsyncGenerator[T, None] | None = None

    def _take(self) -> Any:
        if not self._unused:
            raise ValueError("the scan has been used")
        return self._unused.pop()

    def __aiter__(self) -> AsyncGenerator[T, None]:
        if self._items is None:
            self._items = iterable(self._take)()
        return self._items

    def asend(self, value: None) -> Coroutine[Any, Any, T]:
        return self.__aiter__().asend(value)

    def athrow(self, *exception: Any) -> Coroutine[Any, Any, T]:
        return self.__aiter__().athrow(*exception)

    async def aclose(self) -> None:
        if self._items or self._unused:
            await self.__aiter__().aclose()

    async def paths(self: "AsyncScan[Entry[AnyStr]]") -> list[AnyStr]:
        """As Scan.paths()."""
        scan: Scan[AnyStr] = self._take()
        return await run(scan.paths, changes=False)

    async def columns(
        self: "AsyncScan[Entry[AnyStr]]",
    ) -> tuple[list[AnyStr], Stats[os.stat_result]]:
        """As Scan.columns()."""
        scan: Scan[AnyStr] = self._take()
        return await run(scan.columns, changes=False)


def scanning(function: Callable[P, Iterator[T]]) -> Callable[P, AsyncScan[T]]:
    @functools.wraps(function, assigned=("__name__", "__qualname__", "__doc__"))
    def scan(*args: P.args, **keywords: P.kwargs) -> AsyncScan[T]:
        return AsyncScan(function(*args, **keywords))

    return scan
