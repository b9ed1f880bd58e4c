"""A mount that is as slow as a network's: the tests' mock file system."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.vm import host

from .disk import NoDiskError

_MOCK = host.BUILD / "tests/fuse_mock"
_UNCACHED = ("--delay=all:1000",)


@contextmanager
def mounted(backing: Path, point: Path, switches: tuple[str, ...] = _UNCACHED) -> Iterator[None]:
    """Show one directory at the other. By default each call is a request that takes 1 ms."""
    if not _MOCK.exists():
        raise NoDiskError("the mock file system is not built")
    command = [_MOCK, "--threads=64", *switches, backing, point]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as server:
        try:
            if not (server.stdout and server.stdout.readline()):
                raise NoDiskError("the mock file system can't be mounted")
            try:
                yield
            finally:
                subprocess.run(["umount", "--lazy", point], check=True)
        finally:
            server.kill()
