"""The table that Batch.map() gives the library. No step here runs Python code for each row."""

import os
from collections.abc import Iterable, Iterator
from itertools import compress, count, repeat
from typing import Any

from . import _calls, _native, _run
from ._native import ffi, lib
from ._op import FAILED, Op, RowOutcomes
from ._operands import Buffer, Column, ColumnPart, Inside, Part, Program

Items = tuple[Any, ...]
_WORD = 8


def items_of(column: Iterable[Any]) -> Items:
    if isinstance(column, str | bytes | bytearray | os.PathLike):
        raise TypeError(f"a column must be an iterable of items, not one {type(column).__name__}")
    return tuple(column)


def _zeroed(size: int) -> memoryview:
    """Pages that no op touches take no memory, which is not so for a bytearray."""
    return memoryview(ffi.buffer(ffi.new("char[]", size)))


class _Arguments:
    """Packs each column once for each way in which it is used, and keeps it pinned."""

    def __init__(self, columns: list[Items], ops: list[Op[Any]]) -> None:
        self._columns = columns
        parts = [arg for op in ops for arg in op._args if isinstance(arg, ColumnPart)]
        self._written = {arg.column._number for arg in parts if arg.part == "writable address"}
        self._packed: dict[tuple[int, str], Any] = {}
        self._views: dict[int, list[Any]] = {}
        self._paths: list[bytes] = []

    def words(self, arg: Column | ColumnPart, kind: str) -> Any:
        number = arg._number if isinstance(arg, Column) else arg.column._number
        items = self._columns[number]
        if isinstance(arg, ColumnPart):
            return self._buffers(number, arg.part)
        if kind == "*":
            first = items[0] if items else 0
            if isinstance(first, str | os.PathLike):
                kind = "p"
            elif hasattr(first, "__index__") and not hasattr(first, "__len__"):
                kind = "x"
            else:
                return self._buffers(number, "address")
        if (number, kind) not in self._packed:
            words = _native.pack_column(items, kind, self._paths)
            self._packed[number, kind] = ffi.from_buffer(words)
        return self._packed[number, kind]

    def _buffers(self, number: int, part: Part) -> Any:
        if number not in self._views:
            kind, writable = repeat(ffi.typeof("char[]")), repeat(number in self._written)
            try:
                views = list(map(ffi.from_buffer, kind, self._columns[number], writable))
            except BufferError as error:
                raise TypeError(f"column {number}: {error}") from None
            self._views[number] = views
            self._packed[number, "address"] = ffi.new("char *[]", views)
            self._packed[number, "size"] = ffi.new("int64_t[]", list(map(len, views)))
        return self._packed[number, "size" if part == "size" else "address"]


class Table:
    """The items, buffers and results of one map. It holds no op, so it makes no cycle."""

    def __init__(self, columns: list[Items], ops: list[Op[Any]]) -> None:
        lengths = [len(column) for column in columns]
        if not lengths:
            raise TypeError("map() needs at least one column")
        if len(set(lengths)) > 1:
            raise ValueError(f"the columns differ in length: {lengths}")
        self.columns = columns
        self.ended = False
        self._rows = rows = lengths[0]
        self._errnos = _zeroed(rows * 4)
        self.errnos = self._errnos.cast("i").toreadonly()
        self._outputs = {op._value: (_zeroed(rows * _WORD), _zeroed(rows)) for op in ops}
        # By the address of the Buffer that it stands in for.
        self._memory: dict[int, memoryview] = {}

    def outputs_of(self, op: Op[Any]) -> tuple[memoryview, memoryview]:
        if op._value not in self._outputs:
            raise RuntimeError(f"the batch has not been mapped since {op!r} was added")
        values, statuses = self._outputs[op._value]
        return values.cast("q").toreadonly(), statuses

    def memory_of(self, buffer: Buffer) -> memoryview:
        if buffer._value not in self._memory:
            self._memory[buffer._value] = _zeroed(self._rows * buffer._size)
        return self._memory[buffer._value]

    def _bindings(self, op: Op[Any], arguments: _Arguments) -> Iterator[tuple[Any, ...]]:
        """A struct batchdev_column for each of the op's arguments that differs by row."""
        for position, (arg, kind) in enumerate(zip(op._args, op._call.kinds, strict=False)):
            if isinstance(arg, Column | ColumnPart):
                yield op._value, position, arguments.words(arg, kind), _WORD, False
            elif isinstance(arg, Buffer | Inside):
                buffer, offset = (arg, 0) if isinstance(arg, Buffer) else (arg.buffer, arg.offset)
                first = ffi.from_buffer(self.memory_of(buffer)) + offset
                yield op._value, position, first, buffer._size, True

    def run(self, program: Program, batch: Any, ops: list[Op[Any]], backend: str | None) -> None:
        arguments = _Arguments(self.columns, ops)
        bindings = [binding for op in ops for binding in self._bindings(op, arguments)]
        columns = ffi.new("struct batchdev_column[]", bindings)
        outputs = ffi.new("struct batchdev_output[]", len(self._outputs))
        for output, (index, (values, statuses)) in zip(outputs, self._outputs.items(), strict=True):
            output.op = index
            output.values = ffi.from_buffer("int64_t[]", values)
            output.statuses = ffi.from_buffer("uint8_t[]", statuses)
        table = ffi.new("struct batchdev_table *")
        table.rows = self._rows
        table.columns, table.column_count = columns, len(columns)
        table.outputs, table.output_count = outputs, len(outputs)
        table.errnos = ffi.from_buffer("int[]", self._errnos)
        # First, so that what ran can be read even after Ctrl-C.
        program.table = self
        _run.checked(_run.call(lib.batchdev_map, batch, table, backend=backend))
        self.ended = True

    def raise_first_failure(self, ops: list[Op[Any]]) -> None:
        row = next(compress(count(), self.errnos), None)
        if row is None:
            return
        outcomes = RowOutcomes(self, row)
        for op in ops:
            handled = op._program.flags_of(op._value) & _calls.MAY_FAIL
            if outcomes.of(op)[1] == FAILED and not handled:
                raise outcomes.error(op)
