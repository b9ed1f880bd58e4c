"""Adding ops, and keeping every address and size that they use within its buffer.

A constant is checked here. A value that is known only in the run gets a check made of in-line
ops, which passes it on or fails with EINVAL. The op takes what the check passes on, so no jump or
flag can make it run unchecked.
"""

import operator
import os
from contextlib import suppress
from typing import Any, NamedTuple

from .._core.inputs import HAS_GIL, address_of, view_of
from .._native import Operand, ffi
from . import calls
from .op import Op
from .operands import Buffer, Column, ColumnPart, Inside, Program

_COMPUTED = (Op, Column, ColumnPart)


class Region(NamedTuple):
    address: Any
    size: Any
    # The op that must succeed for the memory to mean anything, or 0.
    origin: Any = 0


def size_of(size: Any) -> Any:
    """A size as a plain int, unless it is known only in the run."""
    if isinstance(size, _COMPUTED):
        return size
    if (size := operator.index(size)) < 0:
        raise ValueError(f"a size or an offset can't be negative, as {size} is")
    return size


def is_mapping(op: object) -> bool:
    return isinstance(op, Op) and op._call is calls.MMAP


def _holder(view: memoryview, borrowed: Any) -> Any:
    """What pins a view's memory but not the view, which its owner may release."""
    if HAS_GIL:
        # Besides, Python before 3.13 crashes if it collects a view that is borrowed from.
        return memoryview(view)
    with suppress(TypeError, ValueError, BufferError):
        whole = ffi.from_buffer(view.obj)
        if 0 <= address_of(borrowed) - address_of(whole) <= len(whole) - len(borrowed):
            return whole
    return borrowed


class Builder:
    __slots__ = ("_has_checks", "_pinned", "ops", "program")

    def __init__(self) -> None:
        self.program = Program()
        # By index. None stands for an op inside a check.
        self.ops: list[Op[Any] | None] = []
        self._pinned: list[Any] = []
        self._has_checks = False

    def add(self, call: calls.OpType, *args: Any) -> Op[Any]:
        op: Op[Any] = Op()
        op._call = call
        op._args = args
        self.program.add(self.ops, op, call, args)
        # Only now do the op's checks count, so that none fails for an op that was refused.
        if self._has_checks and not call.hidden:
            for refusal in op._refusals():
                self.program.change_flags(refusal._value, 0, calls.MAY_FAIL)
        return op

    def _pin(self, data: Any, *, writable: bool = False) -> tuple[int, int]:
        """The address and size of a buffer, which can't be resized while the batch lives."""
        if isinstance(data, str) or (writable and view_of(data).readonly):
            wanted = "a writable buffer" if writable else "a bytes-like object"
            raise TypeError(f"{wanted} is required, not {type(data).__name__}")
        view = ffi.from_buffer(data, require_writable=writable)
        self._pinned.append(_holder(data, view) if type(data) is memoryview else view)
        return address_of(view), len(view)

    def _within(self, value: Any, limit: Any) -> Any:
        """The value, provided that 0 <= value <= limit."""
        value = size_of(value)
        if isinstance(value, int) and isinstance(limit, int):
            if value > limit:
                raise ValueError(f"{value} bytes are needed, but the buffer has {limit}")
            return value
        value, limit = (
            self.add(calls.HIDDEN_ADD, 0, arg) if isinstance(arg, Column | ColumnPart) else arg
            for arg in (value, limit)
        )
        passed: Op[int] = Op()
        refused: Op[int] = Op()
        refused._call, refused._args = calls.CHECK_REFUSED, ()
        passed._call, passed._args = calls.CHECK_PASSED, (value, limit, refused)
        self._has_checks = True
        self.program.add_check(self.ops, passed, refused, value, limit)
        return passed

    def _region(self, source: Any, writable: bool) -> Region:
        if not isinstance(source, Operand):
            return Region(*self._pin(source, writable=writable))
        if isinstance(source, Buffer):
            return Region(source, source._size)
        if isinstance(source, Column):
            address = ColumnPart(source, "writable address" if writable else "address")
            return Region(address, ColumnPart(source, "size"))
        assert isinstance(source, Op)
        if is_mapping(source):
            return Region(source, source._args[1], source)
        if writable or source._call.output is None:
            raise TypeError(f"{source!r} has no memory that can be used here")
        buffer = source._args[source._call.output]
        if source._call.fields:
            return Region(buffer, buffer._size, source)
        # With MSG_TRUNC, recv returns more than it stored.
        filled = self._within(source, buffer._size) if source._call is calls.RECV else source
        return Region(buffer, filled, source)

    def span(self, source: Any, size: Any, *, writable: bool = False) -> tuple[Any, Any]:
        """The address and size for a call that uses the first `size` bytes, or all of them."""
        if type(source) is bytes and size is None and not writable:
            return source, len(source)
        address, capacity, origin = self._region(source, writable)
        size = capacity if size is None else self._within(size, capacity)
        if isinstance(address, Buffer) and origin and not isinstance(capacity, Op):
            size = self.add(calls.HIDDEN_ADD, 0, size, origin)
        return address, size

    def output(self, size: Any, max_size: int | None = None) -> tuple[Buffer, Any]:
        """A buffer for a call to fill, and the size to ask for."""
        size = size_of(size)
        if max_size is None:
            if not isinstance(size, int):
                raise TypeError("max_size is required when the size is an op or a column")
            return Buffer(self.program, size), size
        max_size = size_of(operator.index(max_size))
        return Buffer(self.program, max_size), self._within(size, max_size)

    def word(self, source: Any, offset: Any, size: int, *, writable: bool) -> tuple[Any, Any]:
        """The address of `size` bytes at an offset, and the op on which using it depends."""
        address, capacity, origin = self._region(source, writable)
        offset = size_of(offset)
        if isinstance(offset, int):
            checked = self._within(offset + size, capacity)
            if isinstance(address, int):
                return address + offset, 0
            if isinstance(address, Buffer):
                return Inside(address, offset), checked if isinstance(checked, Op) else origin
            return self.add(calls.HIDDEN_ADD, address, offset, checked), origin
        size = self._within(size, capacity)
        if isinstance(capacity, int):
            last = capacity - size
        else:
            last = self.add(calls.HIDDEN_SUB, capacity, size)
        return self.add(calls.HIDDEN_ADD, address, self._within(offset, last)), origin

    def whole(self, mapping: Op[int]) -> tuple[Any, Any]:
        if not is_mapping(mapping):
            raise TypeError(f"expected an mmap op, not {mapping!r}")
        return self.span(mapping, None)

    def classify(self, arg: Any) -> tuple[str, Any]:
        if arg is None:
            return "x", 0
        if isinstance(arg, Operand):
            return "*" if isinstance(arg, Column) else "x", arg
        if isinstance(arg, str | os.PathLike):
            return "p", arg
        try:
            return "x", operator.index(arg)
        except TypeError:
            return "x", self._pin(arg)[0]

    def mark_cleanup(self, op: Op[Any]) -> None:
        self.program.change_flags(op._value, calls.CLEANUP, 0)
        for arg in op._args:
            if isinstance(arg, Op) and arg._call.hidden:
                self.mark_cleanup(arg)
