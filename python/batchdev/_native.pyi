"""The extension: `lib` is made from the C headers, and python/glue/ defines the rest."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

ffi: Any
lib: Any

def begin_run(run: int, backend: int, threads: int, flags: int = ..., /) -> None: ...
def end_run(run: int, /) -> None: ...
def backend_variable() -> str: ...
def audit_hooked() -> bool: ...
def types_of(items: Iterable[object], /) -> set[type]: ...
def require_main_interpreter() -> None: ...
def pack_column(items: Iterator[Any], count: int, kind: str, paths: list[bytes], /) -> bytes:
    """Each item as a 64-bit argument. What the paths point into is appended to `paths`."""

class Operand:
    """Stands for an argument. `_value` is an op's index, or else the argument itself."""

    _program: Any
    _value: int

class BaseProgram:
    """Owns a struct batchdev_batch. Entering marks it as running, and gives its address.

    While it runs, whatever would change it or read its results raises RuntimeError.
    """

    def add(self, ops: list[Any], op: Operand, call: Any, args: tuple[Any, ...], /) -> None:
        """Add an op of this OpType. `op` then stands for it, and is appended to `ops`."""
    def add_check(
        self, ops: list[Any], passed: Operand, refused: Operand, value: Any, limit: Any, /
    ) -> None:
        """Add ops such that `passed` gives value if 0 <= value <= limit, else `refused` fails."""
    def change_flags(self, op: int, to_set: int, to_clear: int, /) -> int: ...
    def flags_of(self, op: int, /) -> int: ...
    def label(self) -> int: ...
    def place(self, label: int, /) -> int: ...
    def jump(self, op: int, outcomes: int, label: int, /) -> int: ...
    def result(self, op: int, /) -> tuple[int, int]:
        """The value and the status."""
    def statuses(self, count: int, /) -> bytes:
        """This and first_failure() are for the runner, so they do not ask that it be idle."""
    def first_failure(self) -> int: ...
    def ensure_idle(self) -> None: ...
    def __enter__(self) -> int: ...
    def __exit__(self, *exception: object) -> None: ...

_InputBatch = tuple[list[Any], bytearray, list[Any], BaseException | None]
# An input batch's filenames, and over all input batches each result and the first failure.
_Results = tuple[list[Any], list[Any], list[OSError]]

def take_paths(paths: Iterator[Any], most: int, /) -> _InputBatch: ...
def take_files(items: Iterator[Any], most: int, pin: object, /) -> _InputBatch: ...
def take_pairs(pairs: Iterator[Any], most: int, /) -> _InputBatch: ...
def take_modes(items: Iterator[Any], most: int, /) -> _InputBatch: ...
def take_times(items: Iterator[Any], most: int, in_nanoseconds: bool, /) -> _InputBatch: ...
def pack_times(times: object, in_nanoseconds: bool, /) -> bytes:
    """Two struct timespec, from None or (atime, mtime)."""

def take_sockets(sockets: Iterator[Any], most: int, encrypted: type | None, /) -> _InputBatch: ...
def add_errors(results: _Results, errors: int, files: int = ..., /) -> None:
    """A success is None or, given the address of the files, the size of its file."""

def add_counts(results: _Results, counts: int, /) -> None: ...
def add_ready_files(results: _Results, reader: int, first: int, /) -> None:
    """Add what the reader has ready. The first is that of the filename with this index."""

def begin_collecting(collector: int, results: _Results, decodes: bool, /) -> None: ...
def end_collecting(collector: int, /) -> None: ...
def stat_room(records: bytearray, count: int, /) -> int:
    """Append this many records, and give the address of the first."""

def stat_failures(records: bytearray, names: list[Any], filenames: dict[int, object], /) -> None:
    """Of the last records, which have these names, put those that failed in filenames."""

def stat_item(kind: type, records: bytes | bytearray, filenames: object, index: int, /) -> Any: ...
def stat_field(name: str, /) -> tuple[int, Any]: ...
def stat_column(records: bytes | bytearray, field: int, /) -> bytes: ...
def close_entrance() -> None:
    """Until it is opened, no worker begins to take the GIL."""

def open_entrance() -> None: ...
def threads_prepare() -> None: ...
def thread_new(work: tuple[Any, ...] | Callable[[], None], backend: int, report: int, /) -> object:
    """For a batch of requests, or a job. None if the limit leaves no room for a thread."""

def thread_start(thread: object, on_end: Callable[[], None], wait_us: int, /) -> bool:
    """False if it must wait for another to end. One that outlasts the wait calls on_end."""

def thread_reached(thread: object, halt: bool, /) -> int:
    """How many calls it has come to. With halt, which must then stay true, it begins no more."""

def thread_finished(thread: object, /) -> int | None:
    """How many calls have an outcome, or None while it runs."""

def thread_interrupt(thread: object, /) -> bool:
    """Returns whether it is still running."""

def thread_result(thread: object, index: int, /) -> object:
    """A value or an exception; or NotImplemented, if it must be asked for again."""

def walk_listing(state: int, /) -> tuple[Any, list[Any], bytes | None, bool]:
    """The latest listing's path, names and records, and whether anything in it failed."""

def walk_next(state: int, /) -> tuple[Any, list[Any], bytes | None, bool] | None:
    """The next listing, more cheaply than through _run.call(). None at the end or an error."""

def scan_ready_entries(
    scan: int, entry_type: type, origin: object, as_bytes: bool, /
) -> tuple[list[Any], list[tuple[Any, Any, int]]]:
    """Entries, and for each failure its directory, a name or None, and the errno."""

def scan_ready_paths(
    scan: int, paths: list[Any], records: bytearray | None, as_bytes: bool, /
) -> list[tuple[Any, Any, int]]:
    """Add each entry's path and record to those, and return the failures."""

def walk_closed_names(state: int, listed: list[Any], /) -> set[Any]: ...
def walk_choose(state: int, names: tuple[Any, ...], /) -> None: ...
