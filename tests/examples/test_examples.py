"""Each example, in C and in Python, against coreutils or the standard library."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.conftest import GUEST
from tests.python.support import wait_until
from tests.trees.support import gnu_du, make


def test_du(run):
    make("top/a/file", "top/b/\udcfe")
    os.link("top/a/file", "top/b/link")
    os.symlink("top", "link")
    overlapping = ["-bx", "top/b", "none", "top", "top/a", "link"]
    for words in [overlapping] if GUEST else [overlapping, ["top"], []]:
        assert run("du", *words) == gnu_du(*words)


def test_which_stops_at_the_first_hit(run, monkeypatch):
    make("directory/tool/", "plain/tool", "first/tool", "second/tool", "here")
    for path in "first/tool", "second/tool", "here":
        os.chmod(path, 0o755)
    # Following a link sets its atime, which shows whether the search came this far.
    os.symlink("second", "later")
    os.utime("later", (0, 0), follow_symlinks=False)
    monkeypatch.setenv("PATH", "none:directory:plain::first:later")
    commands = ["tool", "here", "second/tool"]
    expected = "".join(f"{shutil.which(command)}\n" for command in commands)
    assert run("which", *commands) == (0, expected.encode())
    assert os.lstat("later").st_atime == 0
    assert run("which", "missing") == (1, b"")


def test_mapsum(run):
    make("small", "directory/")
    Path("empty").touch()
    Path("large").write_bytes(bytes(range(256)) * 40)
    paths = ["large", "empty", *["small"] * (1 if GUEST else 600)]
    expected = "".join(f"{sum(Path(path).read_bytes())}\t{path}\n" for path in paths)
    assert run("mapsum", "none", *paths, "directory") == (1, expected.encode())


def test_monitor_puts_the_busy_process_first(run):
    os.symlink(shutil.which("sh"), "a) b")
    with (
        subprocess.Popen(["./a) b", "-c", "read line"], stdin=subprocess.PIPE) as idle,
        subprocess.Popen(["sh", "-c", "while :; do :; done"]) as busy,
    ):
        try:
            wait_until(lambda: ") S " in Path(f"/proc/{idle.pid}/stat").read_text())
            resident_kib = int(Path(f"/proc/{idle.pid}/stat").read_text().split()[24]) * 4
            rows = []

            def busy_was_seen_running():
                status, output = run("monitor", "-n1", "-d0.05", str(idle.pid), str(busy.pid))
                assert status == 0
                rows[:] = [line.split(maxsplit=3) for line in output.decode().splitlines()[1:]]
                return float(rows[0][1]) > 0

            wait_until(busy_was_seen_running)
        finally:
            busy.kill()
    assert [int(row[0]) for row in rows] == [busy.pid, idle.pid]
    assert rows[1][1:] == ["0.0", str(resident_kib), "a) b"]


@pytest.mark.host
def test_monitor_finds_every_process(run):
    status, output = run("monitor", "-n2", "-d0.01")
    assert (status, output.count(b"%CPU")) == (0, 2)
    assert len(output.splitlines()) >= 4


def test_read_files(run_python):
    make("top/a/file", "top/b")
    Path("top/empty").touch()
    os.symlink("b", "top/link")
    digest = hashlib.sha256(b"top/a/filetop/b").hexdigest()
    assert run_python("read_files", "top") == (0, f"3 files, SHA-256 {digest}\n".encode())


@pytest.mark.host
def test_read_files_whose_sizes_are_wrong(run_python):
    top = Path("/proc/sys/fs/inotify")
    files = sorted(top.iterdir())
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    assert run_python("read_files", str(top))[1].decode().split()[-1] == digest
