"""The results of many stat calls, as items and as columns."""

import os

from .. import _native
from .stdlib import (
    Any,
    Generic,
    Iterator,
    Mapping,
    Sequence,
    TypeVar,
    index as as_index,
    overload,
    partial,
)

_RECORD_SIZE: int = _native.ffi.sizeof("struct batchdev_stat")

_Item = TypeVar("_Item", covariant=True)
_View = TypeVar("_View")


class _Column(Generic[_View]):
    """Made at first use, and then found in the instance's own dict."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.field, self.format = _native.stat_field(name)

    def __get__(self, stats: "Stats[Any] | None", owner: type) -> _View:
        column: Any = self
        if stats is not None:
            column = memoryview(_native.stat_column(stats._records, self.field)).cast(self.format)
            stats.__dict__[self.name] = column
        return column  # type: ignore[no-any-return]


class Stats(Sequence[_Item]):
    """A sequence with an os.stat_result for each path, or the OSError of one that failed.

    Each field is also a whole column: a read-only memoryview of 64-bit numbers, with no object
    for each item. A failed item is 0 in all of them but `errno`.

    One from walk() also takes an entry's name: as an index, and for `in`, index() and count().
    """

    st_mode: _Column["memoryview[int]"] = _Column()
    st_ino: _Column["memoryview[int]"] = _Column()
    st_dev: _Column["memoryview[int]"] = _Column()
    st_nlink: _Column["memoryview[int]"] = _Column()
    st_uid: _Column["memoryview[int]"] = _Column()
    st_gid: _Column["memoryview[int]"] = _Column()
    st_size: _Column["memoryview[int]"] = _Column()
    st_atime: _Column["memoryview[float]"] = _Column()
    st_mtime: _Column["memoryview[float]"] = _Column()
    st_ctime: _Column["memoryview[float]"] = _Column()
    st_atime_ns: _Column["memoryview[int]"] = _Column()
    st_mtime_ns: _Column["memoryview[int]"] = _Column()
    st_ctime_ns: _Column["memoryview[int]"] = _Column()
    st_blksize: _Column["memoryview[int]"] = _Column()
    st_blocks: _Column["memoryview[int]"] = _Column()
    st_rdev: _Column["memoryview[int]"] = _Column()
    errno: _Column["memoryview[int]"] = _Column()
    _known_places: dict[str | bytes, int] | None = None

    def __init__(
        self,
        records: bytes | bytearray,
        filenames: Mapping[int, object] | None = None,
        names: Sequence[str | bytes] = (),
    ) -> None:
        """Private. Takes struct batchdev_stat records, the filename of each that failed, and
        from a walk the name of each."""
        self._records = records
        self._filenames = filenames or {}
        self._names = names

    def __len__(self) -> int:
        return len(self._records) // _RECORD_SIZE

    @overload
    def __getitem__(self, index: int | str | bytes) -> _Item: ...
    @overload
    def __getitem__(self, index: slice) -> "Stats[_Item]": ...
    def __getitem__(self, index: int | str | bytes | slice) -> Any:
        if isinstance(index, slice):
            return self._select(range(len(self))[index])
        index = self._places[index] if isinstance(index, str | bytes) else as_index(index)
        if index < 0:
            index += len(self)
        return _native.stat_item(os.stat_result, self._records, self._filenames, index)

    @property
    def _places(self) -> dict[str | bytes, int]:
        if self._known_places is None:
            self._known_places = {name: place for place, name in enumerate(self._names)}
        return self._known_places

    def __iter__(self) -> Iterator[_Item]:
        item = partial(_native.stat_item, os.stat_result, self._records, self._filenames)
        return map(item, range(len(self)))

    def __contains__(self, value: object) -> bool:
        return next(self._find(value, range(len(self))), None) is not None

    def index(self, value: object, start: int = 0, stop: int | None = None) -> int:
        for place in self._find(value, range(len(self))[start:stop]):
            return place
        raise ValueError(f"{value!r} is not among the stats")

    def count(self, value: object) -> int:
        return sum(1 for _ in self._find(value, range(len(self))))

    def _find(self, value: object, places: range) -> Iterator[int]:
        if isinstance(value, str | bytes):
            place = self._places.get(value, -1)
            return iter([place] if place in places else [])
        if not isinstance(value, OSError):
            return (place for place in places if self[place] == value)
        # A failed item is a new OSError each time, and those are equal only to themselves.
        failure = value.errno, value.filename
        return (p for p in places if (self.errno[p], self._filenames.get(p)) == failure)

    def __reduce__(self) -> tuple[Any, ...]:
        return Stats, (self._records, dict(self._filenames), self._names)

    def __repr__(self) -> str:
        return f"<Stats of {len(self)} paths, {len(self._filenames)} failed>"

    def _select(self, chosen: range) -> "Stats[_Item]":
        records, failed = self._records, self._filenames
        return Stats(
            b"".join(records[i * _RECORD_SIZE : (i + 1) * _RECORD_SIZE] for i in chosen),
            {place: failed[i] for place, i in enumerate(chosen) if i in failed},
            [self._names[i] for i in chosen] if self._names else (),
        )
