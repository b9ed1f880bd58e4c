"""The Batch class, and the four ways to run one."""

from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from .. import _audit, _run
from .._native import ffi, lib
from . import events, leaks, maps
from .op import LATEST_RUN
from .table import Table
from .typed import TypedCalls

_BATCH = ffi.typeof("struct batchdev_batch *")


class Batch(TypedCalls):
    """A list of ops that run in order, in one kernel crossing where the driver allows.

    Each method that adds an op checks its arguments and returns the op. A batch can be run
    again, and added to between runs. While it runs, any other use of it raises RuntimeError.
    """

    __slots__ = ("_releases",)

    def __init__(self) -> None:
        super().__init__()
        # Only a batch with jumps needs one.
        self._releases: leaks.Releases | None = None

    def run(self, *, backend: str | None = None, check: bool = True) -> None:
        """Run the batch to its end. With check, then raise the first failure no jump handled."""
        self._run(backend, check, leaks.warn_of)

    async def run_async(self, *, backend: str | None = None, check: bool = True) -> None:
        """As run(), on a new thread. If cancelled, it ends once the clean-up ops have run."""
        from .._aio import jobs  # loads asyncio

        # So that a warning names the line that awaits.
        found: list[str] = []
        try:
            await jobs.run(lambda: self._run(backend, check, found.extend))
        finally:
            leaks.warn_of(found)

    def _run(self, backend: str | None, check: bool, warn: Callable[[list[str]], None]) -> None:
        program = self._program
        with program as address:
            self._prepare_run()
            if self._releases:
                _run.choose(backend)  # or the run before would be warned of again
            program.note_start(len(self._ops))
            try:
                batch = ffi.cast(_BATCH, address)
                _run.checked(_run.call(lib.batchdev_run, batch, backend=backend))
                program.ended = True
            finally:
                if self._releases:
                    warn(self._releases.leaks_of_run(program))
            failure = program.first_failure() if check else -1
        if failure >= 0:
            self._raise(failure)

    def map(
        self, *columns: Iterable[Any], backend: str | None = None, check: bool = True
    ) -> memoryview:
        """Run the batch for each row of the columns, given in the order they were made.

        Each op's results() then has its results. Returns the errno of each row's first unhandled
        failure, or 0. With check, the first such failure is raised once every row has run.
        """
        items = [maps.items_of(column) for column in columns]
        with self._program as address:
            self._prepare(len(items))
            ops = [op for op in self._ops if op is not None]
            table = Table(items, (op._value for op in ops))
            with maps.Arguments(items, ops) as arguments:
                plan = maps.Plan(table, ops, arguments)
                if _audit.hooked():
                    events.announce(ops, items)
                try:
                    plan.run(self._program, ffi.cast(_BATCH, address), backend)
                finally:
                    if self._releases:
                        leaks.warn_of(self._releases.leaks_of_map(table))
        if check:
            maps.raise_first_failure(table, ops)
        return table.errnos.toreadonly()

    async def map_async(
        self, *columns: Iterable[Any], backend: str | None = None, check: bool = True
    ) -> memoryview:
        """As map(), on a new thread. If cancelled, it ends once the clean-up ops have run."""
        from .._aio import jobs  # loads asyncio

        return await jobs.run(lambda: self.map(*columns, backend=backend, check=check))

    def _prepare(self, column_count: int) -> None:
        """Call this with the program entered, so that no op can be added after it."""
        if self._unplaced:
            raise ValueError(f"{next(iter(self._unplaced))!r} was never placed")
        if column_count != self._column_count:
            raise TypeError(
                f"the batch has {self._column_count} column(s) for map() to fill in, "
                f"but {column_count} were given"
            )
        if self._has_jumps:
            self._releases = self._releases or leaks.Releases()
            self._releases.update(self._ops)

    def _prepare_run(self) -> None:
        if self._unplaced or self._column_count or self._has_jumps:
            self._prepare(0)
        if _audit.hooked():
            events.announce(self._ops, [])

    def _raise(self, index: int) -> None:
        if (op := self._ops[index]) is not None:
            raise LATEST_RUN.error(op)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a batch can't be copied or pickled")
