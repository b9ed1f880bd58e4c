"""What the prefetcher leaves alone, on an ext4 image with nothing cached."""

import fcntl
import os
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.conftest import GUEST
from tests.trees.support import NOBODY, opens_in

from .support import fetching, make_tree, plain, report_in

pytestmark = [pytest.mark.root, pytest.mark.stock_kernel]


@pytest.fixture
def disk(tmp_path_factory):
    """disk() mounts an ext4 image afresh, so with nothing cached."""
    if GUEST:
        subprocess.run(["modprobe", "-a", "loop", "ext4", "autofs4"], check=True)
    home = tmp_path_factory.mktemp("disk")
    subprocess.run(["mkfs.ext4", "-q", home / "image", "16M"], check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as point:

        def mount(options="relatime"):
            plain("umount", "-R", point)
            subprocess.run(["mount", "-o", f"loop,{options}", home / "image", point], check=True)
            return Path(point)

        yield mount
        subprocess.run(["umount", "-R", "--lazy", point], check=True)


def test_no_fifo_device_or_socket_is_opened(disk):
    top = disk()
    os.mkfifo(top / "fifo")
    os.mknod(top / "device", 0o20600, os.makedev(1, 3))
    (top / "link").symlink_to("fifo")
    (top / "file").write_text("text")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(top / "socket"))
    # inotify says nothing of O_PATH.
    with opens_in(disk()) as opened, fetching(top):
        pass
    assert {Path(os.fsdecode(name)).name for name in opened} - {"", "lost+found"} == {"file"}


def test_no_automount_is_triggered(disk):
    """We play the daemon: the kernel would write a request to the pipe."""
    top = disk()
    make_tree(top, 3, 3)
    (top / "auto").mkdir()
    reader, writer = os.pipe2(os.O_NONBLOCK)
    options = f"fd={writer},pgrp={os.getpgrp()},minproto=5,maxproto=5,direct"
    mounted = plain(
        "mount", "-t", "autofs", "-o", options, "test", disk() / "auto", pass_fds=[writer]
    )
    with open(reader, "rb", buffering=0) as requests, open(writer, "wb"):
        if "unknown filesystem" in mounted.stderr:
            pytest.skip("this kernel has no autofs")
        assert mounted.returncode == 0, mounted.stderr
        with fetching(top) as reports:
            pass
        assert reports[0].files == 9
        assert requests.read(1) is None


def test_no_lease_is_broken(disk):
    make_tree(disk(), 3, 3)
    top = disk()
    with ExitStack() as stack:
        stack.callback(signal.signal, signal.SIGIO, signal.signal(signal.SIGIO, signal.SIG_IGN))
        leased = stack.enter_context((top / "d1/e1/f1.txt").open("r+"))
        fcntl.fcntl(leased, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        with fetching(top) as reports:
            pass
        assert fcntl.fcntl(leased, fcntl.F_GETLEASE) == fcntl.F_WRLCK
    assert reports[0].files == 8


@pytest.mark.parametrize("rule", ["relatime", "strictatime"])
@pytest.mark.parametrize("user", [0, NOBODY])
def test_no_access_time_changes_that_would_not(disk, installed, rule, user):
    top = disk()
    make_tree(top, 30, 6)
    os.chmod(top, 0o755)
    paths = [top, *top.rglob("*")]

    def accessed_by(*prefix):
        for path in paths:
            os.utime(path, (1, 2))
        disk(rule)
        script = 'grep -rc --exclude-dir="e1*" --exclude=f3.txt needle "$0"; sleep 0.3'
        done = plain(*prefix, "sh", "-c", script, top, user=user)
        return {path for path in paths if path.lstat().st_atime != 1}, done.stderr

    ours, said = accessed_by(installed, "run", "-v")
    assert ours == accessed_by()[0]
    assert report_in(said).files > report_in(said).files_used
