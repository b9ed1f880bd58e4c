"""Feed a job its items an input batch at a time, so that working memory does not grow with them."""

import os
import sys
from contextvars import ContextVar

from .._native import audit_hooked, ffi, lib
from .lookahead import always
from .stdlib import Any, Callable, Collection, Iterable, Iterator, index

AnyPath = str | bytes | os.PathLike[str] | os.PathLike[bytes]
# Each item's filename, the array for the library, and what that points into (glue/job_inputs.c).
InputBatch = tuple[list[Any], bytearray, list[Any]]

HAS_GIL = "t" not in sys.abiflags
INPUT_BATCH_ITEMS = 32768
# Set where a job must hold the GIL for less time.
input_batch_items: ContextVar[int] = ContextVar("batchdev_input_batch_items")
_ADDRESS = ffi.typeof("uintptr_t")


def address_of(pointer: Any) -> int:
    return int(ffi.cast(_ADDRESS, pointer))


def view_of(data: Any) -> memoryview:
    """With no GIL, Python miscounts the views that threads derive from one, and releases them all.

    So there the new view borrows from the caller's, as from any other object.
    """
    if not HAS_GIL and type(data) is memoryview:
        from pickle import PickleBuffer

        data = PickleBuffer(data)
    return memoryview(data)


def pin(data: Any) -> tuple[object, int, int]:
    """An owner, and the address and size of data's bytes, which stay put while that lives."""
    view = view_of(data)
    # A finalizer releases the buffer first: Python can crash if it collects a view that is in use.
    owner = ffi.gc(ffi.from_buffer(view if view.c_contiguous else view.tobytes()), ffi.release)
    return owner, address_of(owner), view.nbytes


def iterate(items: Iterable[Any], name: str) -> Iterator[Any]:
    if isinstance(items, str | bytes | bytearray | os.PathLike):
        raise TypeError(f"{name} must be an iterable of {name}, not a lone {type(items).__name__}")
    return iter(items)


def directory(dir_fd: int | None) -> int:
    number: int = lib.AT_FDCWD if dir_fd is None else index(dir_fd)
    return number


def input_batches(
    take: Callable[..., Any],
    items: Iterable[Any],
    name: str,
    *aids: object,
    ahead: Callable[[Iterator[Any]], bool] = always,
) -> Iterator[InputBatch]:
    """If the items end in an exception, those before it come first, as in a loop.

    `ahead` says whether an item may be taken from this iterator before the last is done.
    """
    iterator = iterate(items, name)
    most = input_batch_items.get(INPUT_BATCH_ITEMS) if ahead(iterator) else 1
    while True:
        names, table, kept, ending = take(iterator, most, *aids)
        if names and not isinstance(ending, KeyboardInterrupt):
            yield names, table, kept
        if ending is not None:
            try:
                raise ending
            finally:
                del ending
        if not names:
            return
        del names, table, kept


def checked_input_batches(
    take: Callable[..., Any],
    items: Iterable[Any],
    name: str,
    *aids: object,
    ahead: Callable[[Iterator[Any]], bool] = always,
) -> Iterator[InputBatch]:
    """For jobs with effects: if items can be gone through twice, a wrong one stops all."""
    if not isinstance(items, Collection) or isinstance(items, Iterator):
        return input_batches(take, items, name, *aids, ahead=ahead)
    trial = input_batches(take, items, name, *aids)
    first = next(trial, None)
    is_whole = first is not None and len(first[0]) == len(items)
    for _ in trial:
        is_whole = False
    return iter([first]) if first and is_whole else input_batches(take, items, name, *aids)


def audited(taken: Iterable[InputBatch], event: str, *args: object) -> Iterable[InputBatch]:
    """Raise the event for each item, with its filename or both its parts, and then args."""

    def announce(name: Any) -> None:
        sys.audit(event, *(name if isinstance(name, tuple) else (name,)), *args)

    return announced(taken, announce)


def announced(taken: Iterable[InputBatch], announce: Callable[[Any], None]) -> Iterable[InputBatch]:
    """Raise each item's events before its input batch runs. A hook that refuses one ends them."""
    return _announced(taken, announce) if audit_hooked() else taken


def _announced(
    taken: Iterable[InputBatch], announce: Callable[[Any], None]
) -> Iterator[InputBatch]:
    for names, table, kept in taken:
        allowed, refusals = 0, []
        try:
            for name in names:
                announce(name)
                allowed += 1
        except Exception as refusal:
            refusals.append(refusal)
        # Not in the handler, which would run when this is collected, and swallow a Ctrl-C.
        yield names[:allowed], table, kept
        if refusals:
            raise refusals.pop()
        del names, table, kept
