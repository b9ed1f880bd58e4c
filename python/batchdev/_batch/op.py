"""An op, and reading what became of it in a run or in each row of a map."""

import os
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar, overload

from .. import _native
from .._native import ffi, lib
from . import calls
from .operands import Buffer, Column, Program
from .table import Sources, Table

T_co = TypeVar("T_co", covariant=True)
OK: int = lib.BATCHDEV_STATUS_OK
FAILED: int = lib.BATCHDEV_STATUS_FAILED
# For calls that fill no buffer. Never slice it, as all threads share it (see Table).
_NO_DATA = memoryview(b"")
# A search for the op to blame leaves its answer at ops this far apart, for later searches.
_REMEMBER_EVERY = 16
_STOPPED = "the batch was stopped before its end"


class NotRunError(RuntimeError):
    """The op did not run, so it has no result. The message says why."""


class Op(_native.Operand, Generic[T_co]):
    """One step of a batch. As an argument of a later op, it stands for the value it returns."""

    __slots__ = ("__weakref__", "_args", "_call")
    _program: Program
    _args: tuple[Any, ...]
    _call: calls.OpType

    def result(self) -> T_co:
        """Its result in the latest run. Raises the call's OSError, or NotRunError."""
        value, status = self._program.result(self._value)
        if status != OK:
            raise LATEST_RUN.error(self)
        call = self._call
        if call.output is None:
            data = _NO_DATA
        else:
            data = memoryview(ffi.buffer(self._args[call.output]._memory))
        result: T_co = call.decoder(value, data)
        return result

    def results(self) -> "Results[T_co]":
        """Its result in each row of the latest map. Raises RuntimeError if there was none."""
        return Results(self, self._program.mapped())

    @property
    def ran(self) -> bool:
        """Whether it succeeded or failed in the latest run, rather than not running."""
        return self._program.result(self._value)[1] in (OK, FAILED)

    def _refusals(self) -> Iterator["Op[Any]"]:
        """The ops that fail in this one's place if a size or an offset is out of bounds."""
        for arg in self._args:
            if isinstance(arg, Op) and arg._call.hidden:
                yield from arg._refusals()
                if arg._call is calls.CHECK_REFUSED:
                    yield arg

    def __repr__(self) -> str:
        return f"<Op {self._value}: {self._call.name}>"


class Outcomes:
    """Explains the ops that have no result in the latest run."""

    _row = 0

    def of(self, op: Op[Any]) -> tuple[int, int]:
        return op._program.result(op._value)

    def path(self, arg: Any) -> Any:
        return arg if isinstance(arg, Buffer) else os.fspath(arg)

    def sources(self, op: Op[Any]) -> Sources:
        if (sources := op._program.sources) is None:
            sources = op._program.sources = {}
        return sources

    def why_unreached(self, op: Op[Any]) -> str | None:
        """None if the run went past the op, to the end."""
        if op._value >= op._program.run_length:
            return "the batch has not run since it was added"
        return None if op._program.ended else _STOPPED

    def error(self, op: Op[Any]) -> Exception:
        for candidate in (op, *op._refusals()):
            if self.of(candidate)[1] == FAILED:
                return self._failure(candidate)
        source = self._source(op)
        if source is op or self.of(source)[1] != FAILED:
            subject = "it" if source is op else f"it needs {source!r}, which"
            reason = self.why_unreached(op) or f"{subject} was jumped over"
            return NotRunError(f"{op!r} did not run: {reason}")
        cause = self._failure(source)
        error = NotRunError(f"{op!r} did not run: it needs {source!r}, which failed: {cause}")
        error.__cause__ = cause
        return error

    def _source(self, op: Op[Any]) -> Op[Any]:
        """The first of the chain of ops that have no result for want of the one before."""
        known, chain = self.sources(op), []
        while (earlier := self._missing_argument(op)) is not None:
            if found := known.get((self._row, op._value)):
                op = found()
                break
            chain.append(op._value)
            op = earlier
        for index in chain[:-_REMEMBER_EVERY:_REMEMBER_EVERY]:
            known[self._row, index] = weakref.ref(op)
        return op

    def _missing_argument(self, op: Op[Any]) -> Op[Any] | None:
        if self.of(op)[1] == FAILED:
            return None
        missing = [arg for arg in op._args if isinstance(arg, Op) and self.of(arg)[1] != OK]
        failed = [arg for arg in missing if self.of(arg)[1] == FAILED]
        return next(iter(failed + missing), None)

    def _failure(self, op: Op[Any]) -> OSError:
        number = -self.of(op)[0]
        if op._call is calls.CHECK_REFUSED:
            return OSError(number, "A size or an offset is out of its buffer's bounds")
        pairs = zip(op._args, op._call.kinds, strict=False)
        first, second, *_ = [self.path(arg) for arg, kind in pairs if kind == "p"] + [None, None]
        if first is None:
            return OSError(number, os.strerror(number))
        return OSError(number, os.strerror(number), first, None, second)


LATEST_RUN = Outcomes()


class RowOutcomes(Outcomes):
    """The same for one row of a map."""

    def __init__(self, table: Table, row: int) -> None:
        self._table = table
        self._row = row

    def of(self, op: Op[Any]) -> tuple[int, int]:
        values, statuses = self._table.outputs[op._value]
        return values[self._row], statuses[self._row]

    def sources(self, op: Op[Any]) -> Sources:
        return self._table.sources

    def why_unreached(self, op: Op[Any]) -> str | None:
        return None if self._table.ended else _STOPPED

    def path(self, arg: Any) -> Any:
        if isinstance(arg, Column):
            arg = self._table.columns[arg._number][self._row]
        return super().path(arg)


class Results(Sequence[T_co | Exception]):
    """An op's results in a map. A row that has none holds its OSError or NotRunError.

    `values` has each row's return value as a 64-bit int, with no object per row: a negative
    errno if the op failed, and -2**63 if it did not run.
    """

    __slots__ = ("_data", "_op", "_size", "_starts", "_statuses", "_table", "values")

    def __init__(self, op: Op[T_co], table: Table) -> None:
        if op._value not in table.outputs:
            raise RuntimeError(f"the batch has not been mapped since {op!r} was added")
        self._op = op
        self._table = table
        values, self._statuses = table.outputs[op._value]
        self.values = memoryview(values.obj).cast("q").toreadonly()
        self._data: Any = None
        self._size = 0
        self._starts: Sequence[int] = range(table.rows)
        if op._call.output is not None:
            buffer: Buffer = op._args[op._call.output]
            self._size = buffer._size
            self._data, self._starts = table.contents(buffer._value, buffer._size)

    def __len__(self) -> int:
        return len(self.values)

    @overload
    def __getitem__(self, index: int) -> T_co | Exception: ...
    @overload
    def __getitem__(self, index: slice) -> list[T_co | Exception]: ...
    def __getitem__(self, index: int | slice) -> Any:
        rows = range(len(self))[index]
        return self._item(rows) if isinstance(rows, int) else [self._item(row) for row in rows]

    def __iter__(self) -> Iterator[T_co | Exception]:
        return map(self._item, range(len(self)))

    def _item(self, row: int) -> Any:
        if self._statuses[row] != OK:
            return RowOutcomes(self._table, row).error(self._op)
        data = _NO_DATA
        if self._data is not None:
            start = self._starts[row]
            data = memoryview(self._data)[start : start + self._size]
        return self._op._call.decoder(self.values[row], data)

    def __repr__(self) -> str:
        return f"<Results of {self._op!r} in {len(self)} rows>"
