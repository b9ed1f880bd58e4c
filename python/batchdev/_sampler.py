"""Read the same files again and again."""

import sys
from collections.abc import Iterable
from functools import partial
from threading import RLock
from typing import Any, Literal, overload

from . import _native, _run
from ._native import ffi, lib
from ._results import Contents
from ._slices import AnyPath, iterate


def _free(handle: Any) -> None:
    lib.batchdev_sampler_free(handle[0])


class Sampler:
    """Gives what read_many(paths) would, each time that sample() is called.

    Small files in /proc and /sys stay open in between, so close it or use it in a `with` block.
    """

    def __init__(self, paths: Iterable[AnyPath]) -> None:
        names, table, _kept, ending = _native.take_paths(iterate(paths, "paths"), sys.maxsize)
        if ending is not None:
            raise ending
        # The library copies the paths, so a sample needs only their names.
        self._names = names
        self._lock = RLock()
        self._handle = ffi.gc(ffi.new("struct batchdev_sampler **"), _free)
        try:
            array = ffi.from_buffer("char *[]", table)
            _run.checked(_run.call(lib.batchdev_sampler_new, self._handle, array, len(names)))
        except BaseException:
            ffi.release(self._handle)
            raise

    @overload
    def sample(self, *, return_exceptions: Literal[False] = ...) -> list[bytes]: ...
    @overload
    def sample(self, *, return_exceptions: bool) -> list[bytes | OSError]: ...
    def sample(self, *, return_exceptions: bool = False) -> list[Any]:
        """The contents of each file now. A process that has gone is that item's error."""
        with self._lock:
            # This reference puts off the freeing if close() comes meanwhile.
            handle = self._handle
            if handle is None:
                raise ValueError("the sampler is closed")
            try:
                results = Contents()
                results.add(partial(_run.call, lib.bd_sampler_sample, handle[0]), self._names, None)
                return results.whole(return_exceptions)
            finally:
                del handle

    def close(self) -> None:
        """Close the files that are held open. Closing twice is harmless."""
        self._handle = None

    def __enter__(self) -> "Sampler":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Sampler, (self._names,)
