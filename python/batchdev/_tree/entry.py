"""One entry that a scan found."""

import os
from stat import S_IFDIR, S_IFLNK, S_IFMT, S_IFREG
from typing import AnyStr, Generic

from .. import _native

# A directory's DT_* type is the top bits of the mode.
TYPE_SHIFT = 12


def origin_of(top: str | bytes) -> bytes | None:
    """The working directory, if the path depends on it."""
    try:
        return None if os.path.isabs(top) else os.getcwdb()
    except OSError:
        return None


class Entry(Generic[AnyStr]):
    """Like os.DirEntry. Only stat(), and following a link, can need a system call."""

    __slots__ = ("_directory", "_inode", "_lstat", "_origin", "_stat", "_type", "name")

    def __init__(
        self,
        directory: AnyStr,
        name: AnyStr,
        kind: int,
        inode: int,
        record: bytes | None,
        origin: bytes | int | None = None,
    ) -> None:
        """Private. The record is a struct batchdev_stat. The origin is where the top starts."""
        self._directory: AnyStr = directory
        self.name: AnyStr = name
        self._type = kind
        self._inode = inode
        self._lstat: os.stat_result | bytes | None = record
        self._origin = origin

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
            if not hasattr(self, "_stat"):
                self._stat = self._stat_now(True)
            return self._stat
        known = self._lstat
        if isinstance(known, os.stat_result):
            return known
        made: os.stat_result = (
            _native.stat_item(os.stat_result, known, None, 0) if known else self._stat_now(False)
        )
        self._lstat = made
        return made

    def _stat_now(self, follows: bool) -> os.stat_result:
        path: str | bytes = self.path
        if isinstance(self._origin, int):
            return os.stat(path, dir_fd=self._origin, follow_symlinks=follows)
        if self._origin is not None and self._origin != origin_of(b""):
            path = os.path.join(self._origin, os.fsencode(path))
        return os.stat(path, follow_symlinks=follows)
