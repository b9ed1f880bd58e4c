"""Warn of a descriptor or a mapping that a batch made, and whose release it jumped over."""

from typing import Any

from .._core.notes import warn
from .._native import lib
from .op import OK, Op
from .operands import Program
from .table import Table

_RELEASED_BY = {lib.__NR_close: "descriptor", lib.__NR_munmap: "mapping"}
_SUCCEEDED = bytes(status == OK for status in range(256))
_RAN = bytes(status != lib.BATCHDEV_STATUS_NOT_RUN for status in range(256))


class Releases:
    """Each op that makes something, and the ops that release it, of which one should run."""

    def __init__(self) -> None:
        self._seen = 0
        self._by_maker: dict[Op[Any], list[Op[Any]]] = {}

    def update(self, ops: list[Op[Any] | None]) -> None:
        """Take in the ops that have been added since the last time."""
        added, self._seen = ops[self._seen :], len(ops)
        for op in added:
            if op is not None and op._call.nr in _RELEASED_BY and op._args:
                maker = op._args[0]
                # What an in-line op gives may be the caller's.
                if isinstance(maker, Op) and maker._call.nr < lib.BATCHDEV_NR_INLINE:
                    self._by_maker.setdefault(maker, []).append(op)

    def leaks_of_run(self, program: Program) -> list[str]:
        statuses, messages = program.statuses(self._seen), []
        for maker, releases in self._by_maker.items():
            if statuses[releases[0]._value] or statuses[maker._value] != OK:
                continue
            if not any(statuses[release._value] for release in releases):
                messages.append(self._describe(maker, ""))
        return messages

    def leaks_of_map(self, table: Table) -> list[str]:
        def rows_where(op: Op[Any], test: bytes) -> int:
            """A byte for each row, so that no Python code runs for each."""
            return int.from_bytes(bytes(table.outputs[op._value][1]).translate(test), "little")

        messages = []
        for maker, releases in self._by_maker.items():
            leaked = rows_where(maker, _SUCCEEDED)
            for release in releases:
                leaked &= ~rows_where(release, _RAN)
            if leaked:
                first = (leaked & -leaked).bit_length() // 8
                where = f" in {leaked.bit_count()} row(s), from row {first}"
                messages.append(self._describe(maker, where))
        return messages

    def _describe(self, maker: Op[Any], where: str) -> str:
        release = self._by_maker[maker][0]
        return (
            f"unclosed {_RELEASED_BY[release._call.nr]} from {maker!r}{where}: "
            f"the batch passed over {release!r}"
        )


def warn_of(leaks: list[str]) -> None:
    for message in leaks:
        warn(message, ResourceWarning)
