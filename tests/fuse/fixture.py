"""The mock file system as a fixture, for `root` tests. quirks.h has its switches."""

import ctypes
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest

MNT_DETACH = 2


class Mock(NamedTuple):
    path: Path
    # The same files, without the quirks.
    backing: Path
    log: Path

    def calls(self, name):
        """How many such calls have started."""
        return self.log.read_text().split().count(name)


def _unmount(path):
    assert ctypes.CDLL(None).umount2(os.fsencode(path), MNT_DETACH) == 0


@pytest.fixture
def fuse(c_program, tmp_path_factory):
    """fuse(*switches) mounts an empty Mock for the length of the test."""

    def mount(*switches):
        home = tmp_path_factory.mktemp("fuse")
        mock = Mock(home / "mounted", home / "backing", home / "log")
        mock.path.mkdir()
        mock.backing.mkdir()
        command = [c_program("fuse_mock"), f"--log={mock.log}", *switches, mock.backing, mock.path]
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(server.kill)
        assert server.stdout.readline() == b"mounted\n"
        stack.callback(_unmount, mock.path)
        return mock

    with ExitStack() as stack:
        yield mount
