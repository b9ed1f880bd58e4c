"""The per-user cache of kernels, and the locks that let several checkouts share it."""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .host import say

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "batchdev"


@contextmanager
def locked(path: Path, holder: str) -> Iterator[None]:
    """Hold the lock file at path, queueing behind whoever has it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for {holder}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def entry(key: str, fill: Callable[[Path], None]) -> Path:
    """Return the cache's directory for key, which fill populates on first use."""
    directory = CACHE / key
    # A stamp rather than a rename, as kernel build trees record their own path.
    complete = directory / ".complete"
    with locked(CACHE / "locks" / key, f"another process to prepare {key}"):
        if not complete.exists():
            say(f"preparing {directory}")
            if directory.exists():
                shutil.rmtree(directory)
            directory.mkdir()
            fill(directory)
            complete.touch()
    return directory
