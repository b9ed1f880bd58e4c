"""One entry that a scan found."""

import os
from stat import S_IFDIR, S_IFLNK, S_IFMT, S_IFREG
from typing import AnyStr, Generic

from . import _native

# A directory's DT_* type is the top bits of the mode.
TYPE_SHIFT = 12


class Entry(Generic[AnyStr]):
    """Like os.DirEntry. Only stat(), and following a link, can need a system call."""

    __slots__ = ("_directory", "_inode", "_lstat", "_stat", "_type", "name")

    def __init__(
        self, directory: AnyStr, name: AnyStr, kind: int, inode: int, record: bytes | None
    ) -> None:
        """Private. The record is a struct batchdev_stat."""
        self._directory: AnyStr = directory
        self.name: AnyStr = name
        self._type = kind
        self._inode = inode
        self._lstat: os.stat_result | bytes | None = record
        self._stat: os.stat_result | None = None

    @property
    def path(self) -> AnyStr:
        """The top as it was given, joined with the names below it."""
        return os.path.join(self._directory, self.name)

    def __fspath__(self) -> AnyStr:
        return self.path

    def __repr__(self) -> str:
        return f"<Entry {self.path!r}>"

    def inode(self) -> int:
        return self._inode

    def is_symlink(self) -> bool:
        return self._type << TYPE_SHIFT == S_IFLNK

    def is_junction(self) -> bool:
        return False

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self._is(S_IFDIR, follow_symlinks)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return self._is(S_IFREG, follow_symlinks)

    def _is(self, kind: int, follows: bool) -> bool:
        if not (follows and self.is_symlink()):
            return self._type << TYPE_SHIFT == kind
        try:
            return S_IFMT(self.stat().st_mode) == kind
        except FileNotFoundError:
            return False

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        """The scan's own, if it was asked for them. Otherwise made at first use, and kept."""
        if follow_symlinks and self.is_symlink():
            if self._stat is None:
                self._stat = os.stat(self.path)
            return self._stat
        known = self._lstat
        if isinstance(known, os.stat_result):
            return known
        made: os.stat_result = (
            _native.stat_item(os.stat_result, known, None, 0) if known else os.lstat(self.path)
        )
        self._lstat = made
        return made
