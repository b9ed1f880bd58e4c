"""Mirroring the real tree, against rsync."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import batchdev

from . import slow
from .disk import NoDiskError
from .works import Tree, Work

_CHANGED_SHARE = 100
_SLOW_SWITCHES = ("--delay=all:1000", "--cache")


def _listing(top: str | Path) -> list[tuple[str, int, int, int]]:
    """A directory's size depends on its history, so it is left out."""
    return sorted(
        (f"{parent.removeprefix(str(top))}/{name}", mode, size * (nlink == 1), time)
        for parent, names, stats in batchdev.walk(str(top))
        for name, mode, size, nlink, time in zip(
            names, stats.st_mode, stats.st_size, stats.st_nlink, stats.st_mtime_ns, strict=True
        )
    )


def _work(title: str, source: str | Path, mirror: Path, entries: int) -> Work:
    if not shutil.which("rsync"):
        raise NoDiskError("rsync is not installed")
    command = ["rsync", "-aH", "--delete", f"{source}/", f"{mirror}/"]
    return Work(
        title,
        entries,
        {"sync": lambda: batchdev.sync(source, mirror, delete=True)},
        {"rsync": lambda: subprocess.run(command, check=True)},
        after=lambda _: _listing(mirror),
        writes=True,
        also_cold=False,
    )


def _mirror_of_holes(tree: Tree) -> Path:
    """Neither contender reads a file that has not changed, and the disk has no room for a copy."""
    mirror = tree.scratch.with_name(f"mirror-of-{tree.entries}")
    if not mirror.exists():
        partial = mirror.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        subprocess.run(["cp", "-a", "--attributes-only", tree.top, partial], check=True)
        for entry in batchdev.scan(tree.top, types=["file"], stat=True):
            path, status = f"{partial}{entry.path.removeprefix(tree.top)}", entry.stat()
            os.truncate(path, status.st_size)
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        partial.rename(mirror)
    return mirror


def _in_memory(tree: Tree) -> Path:
    return Path(tree.cleanup.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))


def _unchanged(tree: Tree) -> Work:
    work = _work("Mirror, with nothing changed", tree.top, _mirror_of_holes(tree), tree.entries)
    return replace(work, also_cold=True)


def _changed(tree: Tree) -> Work:
    mirror = _mirror_of_holes(tree)
    stale = sorted(batchdev.scan(mirror, types=["file"]).paths())[::_CHANGED_SHARE]

    def outdate() -> None:
        for path in stale:
            os.utime(path, (0, 0))

    work = _work("Mirror, with one file in a hundred changed", tree.top, mirror, tree.entries)
    return replace(work, before=outdate)


def _first(tree: Tree) -> Work:
    source, mirror = Path(tree.top, tree.branch), _in_memory(tree) / "mirror"
    entries = len(_listing(source))
    work = _work(f"Mirror {entries:,} entries to tmpfs afresh", source, mirror, entries)
    return replace(work, before=lambda: shutil.rmtree(mirror, ignore_errors=True))


def _slow(tree: Tree) -> Work:
    source = Path(tree.top, "fs" if Path(tree.top, "fs").exists() else tree.branch)
    point, mirror = _in_memory(tree), _in_memory(tree)
    mounts = tree.cleanup.enter_context(ExitStack())

    def mount_afresh() -> None:
        mounts.close()
        mounts.enter_context(slow.mounted(source, point, _SLOW_SWITCHES))

    mount_afresh()
    entries = batchdev.sync(source, mirror).copied
    work = _work(
        f"Mirror {entries:,} unchanged entries of a mock slow mount", point, mirror, entries
    )
    return replace(work, before=mount_afresh)


WORKS = {
    "mirror_unchanged": _unchanged,
    "mirror_changed": _changed,
    "mirror_first": _first,
    "mirror_slow_mount": _slow,
}
