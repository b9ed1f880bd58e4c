"""Read the same files again and again."""

import errno
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from threading import RLock
from typing import Any, Literal, TypeVar, overload
from weakref import ref

from .. import _native
from .._core import library
from .._core.inputs import AnyPath, InputBatch, iterate
from .._native import audit_hooked, ffi, lib
from .files import READ_FLAGS
from .results import Contents

_T = TypeVar("_T")
# Not a WeakSet, whose callback is written in Python and would swallow a Ctrl-C.
_samplers: "set[ref[Sampler]]" = set()


def _unlock_all() -> None:
    """A thread that was sampling at the fork is not in the child to let go."""
    for reference in list(_samplers):
        if sampler := reference():
            sampler._lock, sampler._is_busy = RLock(), False


os.register_at_fork(after_in_child=_unlock_all)


def _announce(names: list[Any]) -> None:
    """Raise read_many's audit events, for held files too: a hook may have come since."""
    if audit_hooked():
        for name in names:
            sys.audit("open", name, "r", READ_FLAGS)


def _take(paths: Iterable[AnyPath]) -> InputBatch:
    names, table, kept, ending = _native.take_paths(iterate(paths, "paths"), sys.maxsize)
    if ending is not None:
        raise ending
    return names, table, kept


def _new_handle(paths: InputBatch) -> Any:
    """The library copies the paths, so a sample needs only their names."""
    names, table, _kept = paths
    handle = ffi.gc(ffi.new("struct batchdev_sampler **"), lib.bdpy_free_sampler)
    try:
        array = ffi.from_buffer("char *[]", table)
        library.checked(library.call(lib.batchdev_sampler_new, handle, array, len(names)))
    except BaseException:
        ffi.release(handle)
        raise
    return handle


class Sampler:
    """Gives what read_many(paths) would, each time that sample() is called.

    Some files in /proc stay open in between, so close it or use it in a `with` block. Threads may
    share it, and a child of fork may use it. Once it is closed, using it raises ValueError.
    """

    def __init__(self, paths: Iterable[AnyPath]) -> None:
        taken = _take(paths)
        _announce(taken[0])
        # Each path has a serial number, so that one can go without moving the rest.
        self._names = dict(enumerate(taken[0]))
        self._serials = count(len(self._names))
        # The library has the paths in order of serial, which update() may have departed from.
        self._is_reordered = False
        self._serials_by_path: dict[bytes, list[int]] | None = None
        self._lock = RLock()
        self._is_busy = self._is_closed = False
        # False if Ctrl-C or fork cut a change short, so that the library may have other paths.
        self._is_in_step = True
        _samplers.add(ref(self, _samplers.discard))
        self._handle = _new_handle(taken)

    @property
    def paths(self) -> list[str | bytes]:
        """The paths, in the order of a sample's results."""
        with self._lock:
            return list(self._names.values())

    def add(self, path: AnyPath) -> None:
        """Add a path after the others."""
        (name,), _table, _kept = _take([path])
        _announce([name])
        self._in_turn(self._add, name)

    def remove(self, path: AnyPath) -> None:
        """Remove the last path that is spelt like this one. ValueError if there is none."""
        self._in_turn(self._remove, os.fspath(path))

    def update(self, paths: Iterable[AnyPath]) -> None:
        """Make these the paths, in this order. Files that were there already stay open."""
        self._in_turn(self._update, _take(paths)[0])

    def _update(self, sampler: Any, names: list[Any]) -> None:
        encoded = list(map(os.fsencode, names))
        had = Counter({path: len(serials) for path, serials in self._index().items()})
        wanted = Counter(encoded)
        name_of = dict(zip(encoded, names, strict=True))
        added = [name_of[path] for path in (wanted - had).elements()]
        _announce(added)
        for path in (had - wanted).elements():
            self._remove(sampler, path)
        for name in added:
            self._add(sampler, name)
        serials = {path: iter(each) for path, each in self._index().items()}
        ordered = {next(serials[path]): name for path, name in zip(encoded, names, strict=True)}
        self._names, self._is_reordered = ordered, list(ordered) != sorted(ordered)

    def _add(self, sampler: Any, name: str | bytes) -> None:
        encoded, serial, index = os.fsencode(name), next(self._serials), self._index()
        self._is_in_step = False
        library.checked(lib.batchdev_sampler_add(sampler, encoded))
        self._names[serial] = name
        index.setdefault(encoded, []).append(serial)
        self._is_in_step = True

    def _remove(self, sampler: Any, name: str | bytes) -> None:
        encoded, index = os.fsencode(name), self._index()
        if encoded not in index:
            raise ValueError(f"{name!r} is not in the sampler")
        self._is_in_step = False
        library.checked(lib.batchdev_sampler_remove(sampler, encoded))
        del self._names[index[encoded].pop()]
        if not index[encoded]:
            del index[encoded]
        self._is_in_step = True

    def _index(self) -> dict[bytes, list[int]]:
        if self._serials_by_path is None:
            index: dict[bytes, list[int]] = {}
            for serial in sorted(self._names):
                index.setdefault(os.fsencode(self._names[serial]), []).append(serial)
            self._serials_by_path = index
        return self._serials_by_path

    def _in_turn(self, work: Callable[..., _T], *args: object) -> _T:
        """Return work(the library's sampler, *args), with nothing else using that."""
        with self._lock:
            # Only a signal handler or an audit hook can get here meanwhile.
            if self._is_busy:
                raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))
            try:
                self._is_busy = True
                if not self._is_in_step and not self._is_closed:
                    self._handle = _new_handle(_take(self._names[n] for n in sorted(self._names)))
                    self._serials_by_path, self._is_in_step = None, True
                # This reference puts off the freeing if close() comes meanwhile.
                handle = self._handle
                if self._is_closed:
                    self._handle = None
                    raise ValueError("the sampler is closed")
                return work(handle[0], *args)
            finally:
                handle, self._is_busy = None, False

    @overload
    def sample(
        self, *, return_exceptions: Literal[False] = ..., threads: library.Threads = ...
    ) -> list[bytes]: ...
    @overload
    def sample(
        self, *, return_exceptions: bool, threads: library.Threads = ...
    ) -> list[bytes | OSError]: ...
    def sample(self, *, return_exceptions: bool = False, threads: library.Threads = 1) -> list[Any]:
        """Return the bytes of each file now, in the order of `paths`.

        The arguments and errors are as for read_many(). A process that has gone is that item's
        FileNotFoundError.
        """
        return self._in_turn(self._sample, library.thread_count(threads)).whole(return_exceptions)

    def _sample(self, sampler: Any, threads: int) -> Contents:
        serials = sorted(self._names) if self._is_reordered else []
        names, results = [self._names[serial] for serial in serials] or self.paths, Contents()
        _announce(names)
        results.add(
            partial(library.call, lib.bd_sampler_sample, sampler, threads=threads), names, None
        )
        if serials:
            by_serial = dict(zip(serials, results.values, strict=True))
            results.values = [by_serial[serial] for serial in self._names]
            results.failures = [value for value in results.values if isinstance(value, OSError)][:1]
        return results

    def close(self) -> None:
        """Close the files that are held open. Closing twice is harmless."""
        self._is_closed = True
        self._handle = None

    def __enter__(self) -> "Sampler":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Sampler, (self.paths,)
