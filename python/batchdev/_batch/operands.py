"""What a batch hands out besides ops: buffers, columns and labels."""

from typing import Literal

from .. import _native
from .._core.inputs import address_of
from .._native import ffi, lib
from .table import Sources, Table

_BYTES = ffi.typeof("char[]")


class Program(_native.BaseProgram):
    """The C batch, and all that its ops need to read their results. It holds no op."""

    # What the latest map() left.
    table: Table | None = None
    # How many ops the latest run had, and whether it went to its end.
    run_length = 0
    ended = False
    # What Outcomes, in op.py, has found out about that run.
    sources: Sources | None = None

    def note_start(self, length: int) -> None:
        self.run_length, self.ended, self.sources = length, False, None

    def mapped(self) -> Table:
        self.ensure_idle()
        if (table := self.table) is None:
            raise RuntimeError("the batch has not been mapped")
        return table


class Buffer(_native.Operand):
    """Memory that belongs to a batch, zeroed at first. In map(), each row has its own."""

    __slots__ = ("_memory", "_size")
    _program: Program

    def __init__(self, program: Program, size: int) -> None:
        self._memory = ffi.new(_BYTES, size)
        self._program = program
        self._size = size
        self._value = address_of(self._memory)

    def result(self) -> bytes:
        """Its contents after run()."""
        self._program.ensure_idle()
        return bytes(ffi.buffer(self._memory))

    def results(self) -> memoryview:
        """Its contents after map(): those of all the rows, end to end."""
        return self._program.mapped().whole(self._value, self._size).toreadonly()

    def __repr__(self) -> str:
        return f"<Buffer of {self._size} bytes>"


class Inside(_native.Operand):
    """An address within a Buffer."""

    __slots__ = ("buffer", "offset")

    def __init__(self, buffer: Buffer, offset: int) -> None:
        self._program = buffer._program
        self._value = buffer._value + offset
        self.buffer = buffer
        self.offset = offset

    def __repr__(self) -> str:
        return repr(self.buffer)


class Column(_native.Operand):
    """An argument that map() fills in for each row: an int, a path or a buffer."""

    __slots__ = ("_number",)

    def __init__(self, program: Program, number: int) -> None:
        self._program = program
        self._number = number

    def __repr__(self) -> str:
        return f"<Column {self._number}>"


Part = Literal["address", "writable address", "size"]


class ColumnPart(_native.Operand):
    """The address or the size of each buffer in a column."""

    __slots__ = ("column", "part")

    def __init__(self, column: Column, part: Part) -> None:
        self._program = column._program
        self.column = column
        self.part = part

    def __repr__(self) -> str:
        return repr(self.column)


class Label:
    """A place in a batch to jump to."""

    __slots__ = ("_number", "_place", "_program")

    def __init__(self, program: Program | None, number: int) -> None:
        self._program = program
        self._number = number
        # The index of the op that it stands before.
        self._place: int | None = None

    def __repr__(self) -> str:
        return "batchdev.END" if self is END else f"<Label {self._number}>"


END = Label(None, lib.BATCHDEV_END)
