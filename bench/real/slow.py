"""A mount that is as slow as a network's: the tests' mock file system, which caches nothing."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.vm import host

from .disk import NoDiskError

_MOCK = host.BUILD / "tests/fuse_mock"
_SWITCHES = ("--delay=all:1000", "--threads=64")


@contextmanager
def mounted(backing: Path, point: Path) -> Iterator[None]:
    """Show one directory at the other, with each request taking a millisecond."""
    if not _MOCK.exists():
        raise NoDiskError("the mock file system is not built")
    with subprocess.Popen([_MOCK, *_SWITCHES, backing, point], stdout=subprocess.PIPE) as server:
        try:
            if not (server.stdout and server.stdout.readline()):
                raise NoDiskError("the mock file system can't be mounted")
            try:
                yield
            finally:
                subprocess.run(["umount", "--lazy", point], check=True)
        finally:
            server.kill()
