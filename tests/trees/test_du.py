"""`batchdev du` against GNU du."""

import os
import pty
import subprocess
import sys
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import batchdev
from batchdev import _cli, _du
from tests.jobs.trees import build, seeded, trees
from tests.python.support import wait_until
from tests.trees.support import gnu_du, make, unprivileged


@pytest.fixture
def check(no_leaks, capfdbinary):
    """check(*words) compares the command with GNU's, and returns its complaints."""

    def compare(*words):
        args = _cli.parse(["du", *words])
        status = args.main(args)
        output, complaints = capfdbinary.readouterr()
        assert (status, output) == gnu_du(*words)
        return complaints

    return compare


@pytest.fixture
def tree():
    make("top/a/file", "top/b/\udcfe", "top/empty/")
    os.link("top/a/file", "top/b/link")
    os.symlink("top", "link")
    with open("top/sparse", "wb") as sparse:
        sparse.truncate(10**9)


@pytest.mark.host
@seeded(100)
@given(trees, st.lists(st.integers(0, 99), max_size=3), st.sampled_from([[], ["-b"]]))
def test_generated_trees(check, tree, choices, options):
    top = tempfile.mkdtemp(dir=".")
    paths = [top, *(os.path.join(top, os.fsdecode(path)) for path in build(top, tree))]
    check(*options, top)
    check(*options, *(paths[choice % len(paths)] for choice in choices), top)


@pytest.mark.usefixtures("tree")
def test_hard_links_and_nested_arguments(check):
    check("-b", "top/b", "top", "top/a", "top/b", "link")


@pytest.mark.host
@pytest.mark.usefixtures("tree")
@pytest.mark.parametrize(
    "words",
    [
        "",
        "-b top",
        "--bytes top/b/\udcfe top/a/file top/b/link top/sparse",
        "top top top/a/file",
        "link",
        "link/ top",
        "top/// top/a/..",
        "none top top/a/file/",
        "-sx top",
    ],
)
def test_arguments(check, words):
    check(*words.split())


@pytest.mark.usefixtures("tree")
def test_goes_on_after_what_it_cannot_read(check):
    with unprivileged({"top/a": 0, "top/b": 0o444}):
        complaints = check("-b", "none", "", "top")
    assert sorted(complaints.decode().splitlines()) == [
        "batchdev du: '': No such file or directory",
        "batchdev du: 'none': No such file or directory",
        "batchdev du: 'top/a': Permission denied",
        "batchdev du: 'top/b/\\udcfe': Permission denied",
        "batchdev du: 'top/b/link': Permission denied",
    ]


@pytest.mark.driver
@pytest.mark.parametrize("backend", ["ring"], indirect=True)
def test_mounts(check):
    make("top/other/", "top/a/cycle/", "top/twice/", "top/b/file")
    script = "mount -t tmpfs none top/other; mount -B top top/a/cycle; mount -B top/b top/twice"
    subprocess.run(["sh", "-ec", script], check=True)
    try:
        make("top/other/file")
        check("-b", "top")
        check("-bx", "top")
        check("-bx", "top", "top/other")
    finally:
        subprocess.run(["umount", "top/other", "top/a/cycle", "top/twice"], check=True)


@pytest.mark.host
@pytest.mark.usefixtures("tree")
def test_as_a_program():
    def run(*words):
        command = [sys.executable, "-m", "batchdev", "du", *words]
        return subprocess.run(command, capture_output=True)

    result = run("top")
    assert (result.returncode, result.stdout, result.stderr) == (*gnu_du("top"), b"")
    assert run("none").returncode == 1
    assert b"--one-file-system" in run("--help").stdout
    assert batchdev.__version__.encode() in run("--version").stdout


@pytest.mark.host
@pytest.mark.usefixtures("tree")
def test_progress_shows_on_a_terminal_and_is_erased(monkeypatch):
    master, slave = pty.openpty()
    os.set_blocking(master, False)
    shown = bytearray()
    call = _du._run.call

    def screen_has(text):
        with open(master, "rb", buffering=0, closefd=False) as reader:
            shown.extend(reader.read() or b"")
        return text in shown

    def slow_call(*args):
        result = call(*args)
        wait_until(lambda: screen_has(b"7 files, 0 MiB so far"))
        return result

    with open(slave, "w") as terminal, monkeypatch.context() as patch:
        patch.setattr(_du._run, "call", slow_call)
        patch.setattr(sys, "stderr", terminal)
        patch.setattr(sys, "stdout", terminal)
        assert _du.main(_cli.parse(["du", "top"])) == 0
        wait_until(lambda: screen_has(b"top\r\n"))
    os.close(master)
    assert shown.endswith(b"\r\x1b[K" + gnu_du("top")[1].replace(b"\n", b"\r\n"))


@pytest.mark.host
def test_ctrl_c_while_complaining(monkeypatch):
    def write(self, stream, line):
        if line:
            raise KeyboardInterrupt

    monkeypatch.setattr(_du.Screen, "write", write)
    with pytest.raises(KeyboardInterrupt):
        _du.main(_cli.parse(["du", "none"]))
