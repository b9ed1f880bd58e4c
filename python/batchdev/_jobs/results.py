"""Run a job's input batches, and make objects of the results. One class for each shape."""

import errno

from .. import _native
from .._core import library
from .._core.inputs import InputBatch, address_of
from .._core.stats import Stats
from .._core.stdlib import Any, Callable, Iterable, partial
from .._native import ffi, lib

# Runs an input batch, given the arguments that say where its results go.
RunInputBatch = Callable[..., int]


class Gatherer:
    """Gathers a list, with a value or an OSError for each item."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self.failures: list[OSError] = []

    def add(self, call: RunInputBatch, names: list[Any], array: Any) -> None:
        raise NotImplementedError

    def run(
        self,
        function: Callable[..., int],
        before: tuple[Any, ...],
        taken: Iterable[InputBatch],
        after: tuple[Any, ...] = (),
        threads: library.Threads = 1,
    ) -> None:
        """Call function(*before, array, count, *after, results, options) for each input batch."""
        call = partial(library.call, function, *before, threads=library.thread_count(threads))
        try:
            for names, table, kept in taken:
                array = ffi.cast("void *", ffi.from_buffer(table))
                self.add(partial(call, array, len(names), *after), names, array)
                del names, table, kept, array
        except Exception as ending:
            # An item that failed before the iterator did would go unseen.
            if self.failures and ending.__context__ is None:
                ending.__context__ = self.failures[0]
            raise

    def whole(self, return_exceptions: bool) -> list[Any]:
        """Every item has been tried: return the results, or raise the first failure."""
        if self.failures and not return_exceptions:
            # The traceback keeps this object, which should not keep everything that was read.
            self.values.clear()
            raise self.failures.pop()
        return self.values


class Errors(Gatherer):
    """None for each item that succeeds."""

    def add(self, call: RunInputBatch, names: list[Any], array: Any) -> None:
        errors = ffi.new("int[]", len(names))
        library.checked(call(errors))
        gathered = names, self.values, self.failures
        _native.add_errors(gathered, address_of(errors), self.files_of(array))

    def files_of(self, array: Any) -> int:
        return 0


class Overwrites(Errors):
    """For a job that can overwrite, and so stops at its first failure unless told to go on."""

    def __init__(self, keep_going: bool) -> None:
        super().__init__()
        self.flags = lib.BATCHDEV_KEEP_GOING if keep_going else 0

    def add(self, call: RunInputBatch, names: list[Any], array: Any) -> None:
        super().add(partial(call, flags=self.flags), names, array)
        if self.failures and not self.flags:
            raise self._stop()

    def explained(self, error: OSError) -> OSError:
        """The exception to raise for an item's error."""
        return error

    def _stop(self) -> OSError:
        # With threads, an item that never began may come before the one that failed.
        errors = [value for value in self.values if isinstance(value, OSError)]
        failure = self.explained(min(errors, key=lambda error: error.errno == errno.ECANCELED))
        vars(failure)["done"] = [
            index for index, value in enumerate(self.values) if not isinstance(value, OSError)
        ]
        self.values.clear()
        self.failures.clear()
        return failure


class Sizes(Overwrites):
    """The size of each file that was written."""

    def files_of(self, array: Any) -> int:
        return address_of(array)


class Counts(Gatherer):
    def add(self, call: RunInputBatch, names: list[Any], array: Any) -> None:
        counts = ffi.new("ssize_t[]", len(names))
        library.checked(call(counts))
        _native.add_counts((names, self.values, self.failures), address_of(counts))


class Contents(Gatherer):
    """The bytes that the library gives to a sink."""

    decodes = False

    def add(self, call: RunInputBatch, names: list[Any], array: Any) -> None:
        collector = ffi.new("struct bdpy_collector *")
        address = address_of(collector)
        try:
            _native.begin_collecting(address, (names, self.values, self.failures), self.decodes)
            result = call(*self.destination(ffi.addressof(collector, "sink")))
        finally:
            _native.end_collecting(address)
        library.checked(result)

    def destination(self, sink: Any) -> tuple[Any, ...]:
        return (sink,)


class Texts(Contents):
    """What the library gives to a receiver, as str or bytes like the item's path."""

    decodes = True

    def destination(self, sink: Any) -> tuple[Any, ...]:
        return sink.receive, sink.context


class StatRecords(Gatherer):
    """A Stats in place of the list."""

    def __init__(self) -> None:
        super().__init__()
        self.records = bytearray()
        self.filenames: dict[int, object] = {}

    def add(self, call: RunInputBatch, names: list[Any], array: Any) -> None:
        library.checked(call(ffi.cast("void *", _native.stat_room(self.records, len(names)))))
        _native.stat_failures(self.records, names, self.filenames)

    def stats(self, return_exceptions: bool) -> Stats[Any]:
        stats: Stats[Any] = Stats(self.records, self.filenames)
        if self.filenames and not return_exceptions:
            raise stats[next(iter(self.filenames))]
        return stats
