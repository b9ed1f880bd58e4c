"""The Batch class, and the three ways to run one."""

from collections.abc import Iterable
from typing import Any, NoReturn

from . import _map, _run
from ._native import ffi, lib
from ._op import LATEST_RUN
from ._typed import TypedCalls

_BATCH = ffi.typeof("struct batchdev_batch *")


class Batch(TypedCalls):
    """A list of ops that run in order, in one kernel crossing where the driver allows.

    Each method that adds an op checks its arguments and returns the op. A batch can be run
    again, and added to between runs. While it runs, any other use of it raises RuntimeError.
    """

    __slots__ = ()

    def run(self, *, backend: str | None = None, check: bool = True) -> None:
        """Run the batch to its end. With check, then raise the first failure no jump handled."""
        with self._program as address:
            self._check_complete(0)
            self._program.note_start(len(self._ops))
            _run.checked(_run.call(lib.batchdev_run, ffi.cast(_BATCH, address), backend=backend))
            self._program.ended = True
        if check:
            self._raise_first_failure()

    async def run_async(self, *, backend: str | None = None, check: bool = True) -> None:
        """As run(), on a worker thread. If cancelled, it ends once the clean-up ops have run."""
        from . import _async  # asyncio is slow to load

        await _async.run(self, _run.choose(backend))
        self._program.ended = True
        if check:
            self._raise_first_failure()

    def map(
        self, *columns: Iterable[Any], backend: str | None = None, check: bool = True
    ) -> memoryview:
        """Run the batch for each row of the columns, given in the order they were made.

        Each op's results() then has its results. Returns the errno of each row's first unhandled
        failure, or 0. With check, the first such failure is raised once every row has run.
        """
        items = [_map.items_of(column) for column in columns]
        with self._program as address:
            self._check_complete(len(items))
            ops = [op for op in self._ops if op is not None]
            table = _map.Table(items, ops)
            table.run(self._program, ffi.cast(_BATCH, address), ops, backend)
        if check:
            table.raise_first_failure(ops)
        return table.errnos

    def _check_complete(self, column_count: int) -> None:
        if self._unplaced:
            raise ValueError(f"{next(iter(self._unplaced))!r} was never placed")
        if column_count != self._column_count:
            raise TypeError(
                f"the batch has {self._column_count} column(s) for map() to fill in, "
                f"but {column_count} were given"
            )

    def _raise_first_failure(self) -> None:
        index = self._program.first_failure()
        if index >= 0 and (op := self._ops[index]) is not None:
            raise LATEST_RUN.error(op)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a batch can't be copied or pickled")
