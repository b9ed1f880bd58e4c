"""Feed a job its items a slice at a time, so that working memory does not grow with them."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from . import _run
from ._native import ffi

AnyPath = str | bytes | os.PathLike[str] | os.PathLike[bytes]
# Each item's filename, the array for the library, and what that points into (glue/job_slices.c).
Slice = tuple[list[Any], bytearray, list[Any]]

SLICE_ITEMS = 32768
_ADDRESS = ffi.typeof("uintptr_t")


def address_of(pointer: Any) -> int:
    return int(ffi.cast(_ADDRESS, pointer))


def pin(data: Any) -> tuple[object, int, int]:
    """An owner, and the address and size of data's bytes, which stay put while that lives."""
    view = memoryview(data)
    # A finalizer ends the loan first: Python can crash if it collects a view that is lent out.
    owner = ffi.gc(ffi.from_buffer(view if view.c_contiguous else view.tobytes()), ffi.release)
    return owner, address_of(owner), view.nbytes


def iterate(items: Iterable[Any], name: str) -> Iterator[Any]:
    if isinstance(items, str | bytes | bytearray | os.PathLike):
        raise TypeError(f"{name} must be an iterable of {name}, not a lone {type(items).__name__}")
    return iter(items)


def slices(
    take: Callable[..., Slice], items: Iterable[Any], name: str, *aids: object
) -> Iterator[Slice]:
    iterator = iterate(items, name)
    while (taken := take(iterator, SLICE_ITEMS, *aids))[0]:
        yield taken
        del taken


def checked_slices(
    take: Callable[..., Slice], items: Iterable[Any], name: str, *aids: object
) -> Iterator[Slice]:
    """For jobs with effects: if items can be gone through twice, a wrong one stops all."""
    if not isinstance(items, Collection) or isinstance(items, Iterator):
        return slices(take, items, name, *aids)
    trial = slices(take, items, name, *aids)
    first = next(trial, None)
    if first and len(first[0]) == len(items):
        return iter([first])
    for _ in trial:
        pass
    return slices(take, items, name, *aids)


def run_slices(
    run: Callable[..., int], taken: Iterable[Slice], gathered: tuple[Any, Any], *args: object
) -> None:
    def run_one(one: Slice, options: Any) -> int:
        return run(one, gathered, address_of(options), *args)

    for one in taken:
        _run.checked(_run.call(run_one, one))
        del one


def gather(
    run: Callable[..., int], taken: Iterable[Slice], return_exceptions: bool, *args: object
) -> list[Any]:
    """Try every item, and then return the results or raise the first failure."""
    results: list[Any] = []
    failures: list[OSError] = []
    run_slices(run, taken, (results, failures), *args)
    if failures and not return_exceptions:
        # The traceback keeps this frame, which should not keep everything that was read.
        results.clear()
        raise failures.pop()
    return results
