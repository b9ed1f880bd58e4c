"""An ext4 image whose cache can be emptied without disturbing the rest of the machine."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.vm import cache, host

# Else a kernel thread would write to the disk during the runs.
_NOTHING_LAZY = "lazy_itable_init=0,lazy_journal_init=0"
# Half the default, so that the repository fits beside the tree.
_BYTES_AN_INODE = "8192"


class NoDiskError(Exception):
    """This user or machine can't make or mount the image."""


def _run(*command: str | Path) -> str:
    try:
        done = subprocess.run(command, env=host.tool_environment(), capture_output=True, text=True)
    except OSError as error:
        raise NoDiskError(str(error)) from None
    if done.returncode:
        raise NoDiskError(" ".join(done.stderr.split()))
    return done.stdout.strip()


@dataclass(frozen=True)
class Disk:
    """A directory of the cache that holds the image and its mount point."""

    home: Path

    @property
    def image(self) -> Path:
        return self.home / "image"

    @property
    def root(self) -> Path:
        return self.home / "mounted"

    def mount(self) -> None:
        """Mount it afresh, with nothing of it in memory."""
        self.unmount()
        # Direct I/O, or the image's own pages would serve as a cache.
        device = _run("losetup", "--find", "--show", "--direct-io=on", self.image)
        try:
            _run("mount", "-t", "ext4", device, self.root)
        finally:
            # A device that is in use goes with its mount.
            _run("losetup", "--detach", device)

    def unmount(self) -> None:
        if os.path.ismount(self.root):
            _run("umount", self.root)


@contextmanager
def holding(source: Path, size: str) -> Iterator[Disk]:
    """Give a mounted disk with a copy of source as `tree`, and an empty `scratch`."""

    def fill(home: Path) -> None:
        new = Disk(home)
        new.root.mkdir()
        _run("mkfs.ext4", "-q", "-i", _BYTES_AN_INODE, "-E", _NOTHING_LAZY, new.image, size)
        try:
            new.mount()
            # Not mkfs's own copy, which lays files out as the kernel would not.
            _run("cp", "-a", source, new.root / "tree")
        finally:
            new.unmount()

    key = f"bench-disk-{source.name}-{_BYTES_AN_INODE}"
    disk = Disk(cache.entry(key, fill))
    with cache.locked(cache.CACHE / "locks" / f"{key}-mounted", "another benchmark to finish"):
        try:
            disk.mount()
            shutil.rmtree(disk.root / "scratch", ignore_errors=True)
            (disk.root / "scratch").mkdir()
            yield disk
        finally:
            disk.unmount()
