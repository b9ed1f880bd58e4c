"""The memory of one map: its items, each op's results, and each row's buffers."""

from collections.abc import Iterable, Sequence
from typing import Any

from .._native import ffi, lib

Items = tuple[Any, ...]
# By row and index, a weak reference to the op on which an op's not running is blamed.
Sources = dict[tuple[int, int], Any]
WORD = 8


def _zeroed(size: int) -> memoryview:
    """Pages that no op touches take no memory, which is not so for a bytearray."""
    return memoryview(ffi.buffer(ffi.new("char[]", size)))


class Table:
    """It knows ops by index and buffers by address. As it holds neither, it makes no cycle.

    Its readers only index the views that it keeps, and make their own to slice or to hand out:
    with no GIL, Python miscounts a view that threads derive others from, and releases it.
    """

    def __init__(self, columns: list[Items], indices: Iterable[int]) -> None:
        lengths = [len(column) for column in columns]
        if not lengths:
            raise TypeError("map() needs at least one column")
        if len(set(lengths)) > 1:
            raise ValueError(f"the columns differ in length: {lengths}")
        self.columns = columns
        self.rows = rows = lengths[0]
        self.ended = False
        self.errnos = _zeroed(rows * 4).cast("i")
        # The values and the statuses.
        self.outputs = {i: (_zeroed(rows * WORD).cast("q"), _zeroed(rows)) for i in indices}
        self.sources: Sources = {}
        self._whole: dict[int, Any] = {}
        self._packed: dict[int, tuple[Any, memoryview]] = {}

    def whole(self, address: int, size: int) -> memoryview:
        """A copy of the buffer for each row, end to end."""
        if address not in self._whole:
            self._whole.setdefault(address, _zeroed(self.rows * size).obj)
        return memoryview(self._whole[address])

    def pack(self, address: int, size: int, index: int) -> Any:
        """Keep of this buffer only what the op fills. Returns a struct bd_packed."""
        packed = ffi.gc(ffi.new("struct bd_packed *"), lib.bd_packed_free)
        starts = _zeroed(self.rows * WORD).cast("Q")
        packed.size = size
        packed.filled = ffi.from_buffer("int64_t[]", self.outputs[index][0])
        packed.starts = ffi.from_buffer("uint64_t[]", starts)
        self._packed[address] = packed, starts
        return packed

    def contents(self, address: int, size: int) -> tuple[Any, Sequence[int]]:
        """What the rows left in a buffer, and where each row's part starts. Keep the table."""
        if address in self._packed:
            packed, starts = self._packed[address]
            return ffi.buffer(packed.data, packed.used), starts
        step = size or 1
        return self.whole(address, size).obj, range(0, self.rows * step, step)
