"""Read the same files again and again."""

import os
import sys
from collections.abc import Iterable
from functools import partial
from threading import RLock
from typing import Any, Literal, overload
from weakref import WeakSet

from . import _audit, _native, _run
from ._jobs import READ_FLAGS
from ._native import ffi, lib
from ._results import Contents
from ._slices import AnyPath, iterate

_samplers: "WeakSet[Sampler]" = WeakSet()


def _unlock_all() -> None:
    """A thread that was sampling at the fork is not in the child to let go."""
    for sampler in _samplers:
        sampler._lock = RLock()


os.register_at_fork(after_in_child=_unlock_all)


def _announce(names: list[Any]) -> None:
    """Raise read_many's audit events, for held files too: a hook may have come since."""
    if _audit.hooked():
        for name in names:
            sys.audit("open", name, "r", READ_FLAGS)


def _free(handle: Any) -> None:
    lib.batchdev_sampler_free(handle[0])


class Sampler:
    """Gives what read_many(paths) would, each time that sample() is called.

    Some files in /proc stay open in between, so close it or use it in a `with` block.
    """

    def __init__(self, paths: Iterable[AnyPath]) -> None:
        names, table, _kept, ending = _native.take_paths(iterate(paths, "paths"), sys.maxsize)
        if ending is not None:
            raise ending
        _announce(names)
        # The library copies the paths, so a sample needs only their names.
        self._names = names
        self._lock = RLock()
        _samplers.add(self)
        self._handle = ffi.gc(ffi.new("struct batchdev_sampler **"), _free)
        try:
            array = ffi.from_buffer("char *[]", table)
            _run.checked(_run.call(lib.batchdev_sampler_new, self._handle, array, len(names)))
        except BaseException:
            ffi.release(self._handle)
            raise

    @overload
    def sample(
        self, *, return_exceptions: Literal[False] = ..., threads: _run.Threads = ...
    ) -> list[bytes]: ...
    @overload
    def sample(
        self, *, return_exceptions: bool, threads: _run.Threads = ...
    ) -> list[bytes | OSError]: ...
    def sample(self, *, return_exceptions: bool = False, threads: _run.Threads = 1) -> list[Any]:
        """The contents of each file now. A process that has gone is that item's error."""
        count = _run.thread_count(threads)
        with self._lock:
            # This reference puts off the freeing if close() comes meanwhile.
            handle = self._handle
            if handle is None:
                raise ValueError("the sampler is closed")
            try:
                _announce(self._names)
                results = Contents()
                run = partial(_run.call, threads=count)
                results.add(partial(run, lib.bd_sampler_sample, handle[0]), self._names, None)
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
