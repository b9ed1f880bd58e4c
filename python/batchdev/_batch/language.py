"""The batch language: any call, in-line ops, labels, jumps and clean-up."""

import operator
import os
from typing import Any

from .._native import Operand, lib
from . import calls
from .builder import Builder, Int, Source, Target, is_mapping, size_of
from .op import Op
from .operands import Buffer, Column, Program

_OUTCOMES = (lib.BATCHDEV_ON_FAILED, lib.BATCHDEV_ON_ZERO, lib.BATCHDEV_ON_POSITIVE)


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


def _accepting(call: calls.Call, accept_failed: bool) -> calls.Call:
    return call._replace(flags=calls.ACCEPT_FAILED) if accept_failed else call


def _word_size(size: int) -> int:
    if (size := operator.index(size)) not in (1, 2, 4, 8):
        raise ValueError(f"size must be 1, 2, 4 or 8, not {size}")
    return size


class Language(Builder):
    __slots__ = ("_column_count", "_has_jumps", "_unplaced")

    def __init__(self) -> None:
        super().__init__()
        self._column_count = 0
        self._has_jumps = False
        # Labels that a jump names.
        self._unplaced: set[Label] = set()

    def syscall(self, call: str | int, *args: Any, accept_failed: bool = False) -> Op[int]:
        """Add any system call, by name or number. EINTR is reported, not retried.

        An argument is an int, None for NULL, a buffer, a str or PathLike, an op or a column.
        Nothing checks what the kernel does with them, so a wrong size can corrupt memory.
        """
        if not isinstance(call, (str, int)):
            raise TypeError(f"a system call is a name or a number, not {type(call).__name__}")
        kinds, words = "", []
        for arg in args:
            kind, word = ("x", arg) if type(arg) is int else self._classify(arg)
            kinds += kind
            words.append(word)
        flags = calls.ACCEPT_FAILED if accept_failed else 0
        return self._add(calls.generic(call, kinds, flags), *words)

    def _classify(self, arg: Any) -> tuple[str, Any]:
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

    def buffer(self, size: int) -> Buffer:
        """New memory for ops to fill or read. In map(), each row has its own."""
        return Buffer(self._program, size_of(operator.index(size)))

    def column(self) -> Column:
        """A new argument for map() to fill in, from its next parameter."""
        self._program.ensure_idle()
        self._column_count += 1
        return Column(self._program, self._column_count - 1)

    def load(self, source: Source, offset: "Int | str" = 0, size: int = 8) -> Op[int]:
        """Load 1, 2, 4 or 8 bytes, zero-extended. The offset may name a field, as "st_size" does.

        The source is a buffer, an op that fills one, or an op that gives an address.
        """
        fields = source._call.fields if isinstance(source, Op) else None
        if isinstance(offset, str):
            if not fields or offset not in fields:
                raise ValueError(f"{source!r} has no field {offset!r}")
            offset, size = fields[offset]
        size = _word_size(size)
        if isinstance(source, Op) and source._call.output is None and not is_mapping(source):
            return self._add(calls.LOAD, self._add(calls.HIDDEN_ADD, source, offset), size)
        address, origin = self._word(source, offset, size, writable=False)
        return self._add_checked(calls.LOAD, address, size, origin)

    def store(
        self,
        target: Target,
        value: Int,
        offset: Int = 0,
        size: int = 8,
        *,
        accept_failed: bool = False,
    ) -> Op[None]:
        """Store the low 1, 2, 4 or 8 bytes of a value in a buffer or a mapping."""
        size = _word_size(size)
        address, origin = self._word(target, offset, size, writable=True)
        call = _accepting(calls.STORE, accept_failed)
        return self._add_checked(call, address, value, size, origin)

    def add(self, a: Int, b: Int, *, accept_failed: bool = False) -> Op[int]:
        """a + b, wrapping at 64 bits. With accept_failed, a failed op gives its negative errno."""
        return self._add(_accepting(calls.ADD, accept_failed), a, b)

    def sub(self, a: Int, b: Int, *, accept_failed: bool = False) -> Op[int]:
        """a - b. It jumps on the sign of its result, so it also compares."""
        return self._add(_accepting(calls.SUB, accept_failed), a, b)

    def and_(self, a: Int, b: Int, *, accept_failed: bool = False) -> Op[int]:
        """a & b."""
        return self._add(_accepting(calls.AND, accept_failed), a, b)

    def label(self) -> Label:
        """A new label. Place it once, after each op that jumps to it."""
        return Label(self._program, self._program.label())

    def place(self, label: Label) -> None:
        """Put a label before the next op to be added."""
        self._check_own(label, Label)
        if label is END or label._place is not None:
            raise ValueError(f"{label!r} is placed already")
        self._program.place(label._number)
        label._place = len(self._ops)
        self._unplaced.discard(label)

    def jump(
        self,
        op: Op[Any],
        *,
        failed: Label | None = None,
        zero: Label | None = None,
        positive: Label | None = None,
    ) -> None:
        """After each of these outcomes of an op, go on at that label.

        `failed` handles the op's failure. It is also taken if the op did not run, and if it is
        an in-line op whose result is negative.
        """
        self._check_own(op, Op)
        pairs = zip(_OUTCOMES, (failed, zero, positive), strict=True)
        jumps = [(outcome, label) for outcome, label in pairs if label is not None]
        if not jumps:
            raise TypeError("jump() needs at least one of failed, zero and positive")
        for _, label in jumps:
            self._check_ahead(label, op._value)
        self._has_jumps = True
        for outcome, label in jumps:
            self._program.jump(op._value, outcome, label._number)
            if label is not END and label._place is None:
                self._unplaced.add(label)
        if failed is not None:
            self.may_fail(op)

    def goto(self, label: Label) -> None:
        """Add an op that always jumps."""
        self._check_ahead(label, len(self._ops))
        self.jump(self._add(calls.HIDDEN_ADD, 0, 0), zero=label)

    def may_fail(self, op: Op[Any]) -> None:
        """Handle an op's failure by going on: run() will not raise it."""
        self._check_own(op, Op)
        for candidate in (op, *op._refusals()):
            self._program.change_flags(candidate._value, calls.MAY_FAIL, 0)

    def cleanup(self, op: Op[Any]) -> None:
        """Run an op even if the batch is interrupted before it, provided its arguments ran."""
        self._check_own(op, Op)
        if next(op._refusals(), None):
            raise ValueError("an op whose size or offset is checked in the run can't clean up")
        self._mark_cleanup(op)

    def _mark_cleanup(self, op: Op[Any]) -> None:
        self._program.change_flags(op._value, calls.CLEANUP, 0)
        for arg in op._args:
            if isinstance(arg, Op) and arg._call.hidden:
                self._mark_cleanup(arg)

    def _check_own(self, thing: Any, kind: type) -> None:
        if not isinstance(thing, kind):
            raise TypeError(f"expected {kind.__name__}, not {type(thing).__name__}")
        if thing is not END and getattr(thing, "_program", None) is not self._program:
            raise ValueError(f"{thing!r} belongs to another batch")

    def _check_ahead(self, label: Label, index: int) -> None:
        self._check_own(label, Label)
        if label._place is not None and label._place <= index:
            raise ValueError(f"{label!r} is behind the op, and jumps go only forward")
