"""Run a batch over a table. No step here runs Python code for each row."""

import os
from collections.abc import Iterable, Iterator
from itertools import compress, count, repeat
from operator import length_hint
from typing import Any

from .. import _native
from .._core import library
from .._core.notes import add_note
from .._native import ffi, lib
from . import calls
from .op import FAILED, Op, RowOutcomes
from .operands import Buffer, Column, ColumnPart, Inside, Part, Program
from .table import WORD, Items, Table

# The most room that is set aside for reads yet to be made, unless one row needs more.
_ROOM_FOR_READS = 16 << 20
# Packing a smaller buffer than this would save too little to pay for its offset and its copy.
_SMALLEST_PACKED = 256
_BAD_ITEM = (TypeError, ValueError, OverflowError)


def items_of(column: Iterable[Any]) -> Items:
    if isinstance(column, str | bytes | bytearray | os.PathLike):
        raise TypeError(f"a column must be an iterable of items, not one {type(column).__name__}")
    return tuple(column)


class Arguments:
    """Packs each column once for each way in which it is used, and pins it until the exit."""

    def __init__(self, columns: list[Items], ops: list[Op[Any]]) -> None:
        self._columns = columns
        parts = [arg for op in ops for arg in op._args if isinstance(arg, ColumnPart)]
        self._written = {arg.column._number for arg in parts if arg.part == "writable address"}
        self._packed: dict[tuple[int, str], Any] = {}
        self._views: dict[int, list[Any]] = {}
        self._paths: list[bytes] = []

    def __enter__(self) -> "Arguments":
        return self

    def __exit__(self, *exception: object) -> None:
        # A traceback may keep this object for long after.
        for views in self._views.values():
            views.clear()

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
            rest = iter(items)
            try:
                words = _native.pack_column(rest, len(items), kind, self._paths)
            except _BAD_ITEM as error:
                self._locate(error, number, rest)
                raise
            self._packed[number, kind] = ffi.from_buffer(words)
        return self._packed[number, kind]

    def _buffers(self, number: int, part: Part) -> Any:
        if number not in self._views:
            kind, writable = repeat(ffi.typeof("char[]")), repeat(number in self._written)
            rest = iter(self._columns[number])
            try:
                views = list(map(ffi.from_buffer, kind, rest, writable))
            except BufferError as error:
                wrong = TypeError(*error.args)
                self._locate(wrong, number, rest)
                raise wrong from None
            except _BAD_ITEM as error:
                self._locate(error, number, rest)
                raise
            self._views[number] = views
            self._packed[number, "address"] = ffi.new("char *[]", views)
            self._packed[number, "size"] = ffi.new("int64_t[]", list(map(len, views)))
        return self._packed[number, "size" if part == "size" else "address"]

    def _locate(self, error: Exception, number: int, rest: Iterator[Any]) -> None:
        row = len(self._columns[number]) - length_hint(rest) - 1
        add_note(error, f"in row {row} of column {number}")


class Plan:
    """What the library needs to run the rows. Making one checks every item."""

    def __init__(self, table: Table, ops: list[Op[Any]], arguments: Arguments) -> None:
        self._table = table
        self._arguments = arguments
        # The struct bd_packed of each buffer that has one.
        self._packed: dict[Buffer, Any] = {}
        self._rows_at_once = self._pack_reads(ops)
        self._bindings = [binding for op in ops for binding in self._bind(op)]

    def _pack_reads(self, ops: list[Op[Any]]) -> int:
        """If the rows have much room for reads, they take turns with it. Returns a turn's rows."""
        reads = {
            buffer: op._value
            for op in ops
            if op._call.output is not None
            and not op._call.fields
            and (buffer := op._args[op._call.output])._size >= _SMALLEST_PACKED
        }
        room = sum(buffer._size for buffer in reads)
        if room * self._table.rows <= _ROOM_FOR_READS:
            return self._table.rows
        for buffer, index in reads.items():
            self._packed[buffer] = self._table.pack(buffer._value, buffer._size, index)
        return max(1, _ROOM_FOR_READS // room)

    def _bind(self, op: Op[Any]) -> Iterator[tuple[tuple[Any, ...], Any]]:
        """A struct batchdev_column for each argument that differs by row, and its packed buffer."""
        for position, (arg, kind) in enumerate(zip(op._args, op._call.kinds, strict=False)):
            if isinstance(arg, Column | ColumnPart):
                yield (op._value, position, self._arguments.words(arg, kind), WORD, False), ffi.NULL
            elif isinstance(arg, Buffer | Inside):
                buffer, offset = (arg, 0) if isinstance(arg, Buffer) else (arg.buffer, arg.offset)
                if packed := self._packed.get(buffer, ffi.NULL):
                    first = ffi.cast("char *", offset)
                else:
                    first = ffi.from_buffer(self._table.whole(buffer._value, buffer._size)) + offset
                yield (op._value, position, first, buffer._size, True), packed

    def run(self, program: Program, batch: Any, backend: str | None) -> None:
        table = self._table
        columns = ffi.new("struct batchdev_column[]", [column for column, _ in self._bindings])
        outputs = ffi.new("struct batchdev_output[]", len(table.outputs))
        for output, (index, (values, statuses)) in zip(outputs, table.outputs.items(), strict=True):
            output.op = index
            output.values = ffi.from_buffer("int64_t[]", values)
            output.statuses = ffi.from_buffer("uint8_t[]", statuses)
        described = ffi.new("struct batchdev_table *")
        described.rows = table.rows
        described.columns, described.column_count = columns, len(columns)
        described.outputs, described.output_count = outputs, len(outputs)
        described.errnos = ffi.from_buffer("int[]", table.errnos)
        function, args = lib.batchdev_map, [batch, described]
        if self._packed:
            function = lib.bd_map_packed
            args += [[packed for _, packed in self._bindings], self._rows_at_once]
        # A child that is forked meanwhile must not see a table that is half filled.
        program.table = None
        try:
            library.checked(library.call(function, *args, backend=backend))
            table.ended = True
        finally:
            program.table = table


def raise_first_failure(table: Table, ops: list[Op[Any]]) -> None:
    row = next(compress(count(), table.errnos), None)
    if row is None:
        return
    outcomes = RowOutcomes(table, row)
    for op in ops:
        handled = op._program.flags_of(op._value) & calls.MAY_FAIL
        if outcomes.of(op)[1] == FAILED and not handled:
            error = outcomes.error(op)
            add_note(error, f"in row {row} of the map")
            raise error
