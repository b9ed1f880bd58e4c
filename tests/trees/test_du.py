"""`batchdev du` against GNU du."""

import contextlib
import fcntl
import os
import pty
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

import batchdev
from tests.conftest import CHECKOUT
from tests.jobs.trees import build, seeded, trees
from tests.python.support import wait_until
from tests.trees.support import gnu_du, make, make_links, unprivileged

PROGRAM = CHECKOUT / "build/bin/batchdev"
OPTIONS = ["-a", "-b", "-c", "-d0", "-d1", "-d2", "-h", "-k", "-l", "-m", "-0", "--si"]
OPTIONS += ["--inodes", "--apparent-size", "--exclude=a*", "--exclude=*/?/b"]
OPTIONS += ["-S", "-D", "-P", "-t2", "-t-9K", "-B3"]
MISTAKES = ["-sa", "-sd1", "-B0", "-B1x", "-B-1", "-t-0", "-t1x", "-t", "--files0-from=-"]


@pytest.fixture
def check(no_leaks):
    """check(*words) compares the command with GNU's, and returns its complaints."""

    def compare(*words):
        ours = subprocess.run([PROGRAM, "du", *words], capture_output=True)
        theirs = gnu_du(*(word for word in words if not word.startswith("--threads")))
        assert (ours.returncode, ours.stdout) == theirs
        return ours.stderr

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
@given(
    trees, st.lists(st.integers(0, 99), max_size=3), st.lists(st.sampled_from(OPTIONS), max_size=4)
)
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
        "-sh top",
        "top/a -k top/b",
        "-chd1 top top/a none",
        "-al0 top top",
        "--all --max-depth 1 --si --apparent-size top/",
        "-a --inodes top link",
        "-bh -a top",
        "-hm -d9 top///",
        "-a --exclude=file --exclude top/e* top",
        "--exclude=t*k top link",
        "-c --exclude=top top",
        "-- top",
    ],
)
def test_arguments(check, words):
    check(*words.split())


@pytest.mark.host
@pytest.mark.usefixtures("tree")
def test_links_thresholds_and_separate_directories(check):
    make("outside/deep/file")
    links = {"a/over": "../b", "b/back": "../a", "b/up": "..", "a/out": "../../outside"}
    links |= {"b/out": "../../outside/deep", "b/plain": "../sparse", "dangling": "none"}
    for name, target in (links | {"loop": "loop"}).items():
        os.symlink(target, f"top/{name}")
    follows = "-L -Ll -D -H -LP -LS -S -Sl"
    amounts = "-t5K -t-4K -t+1 --threshold=1MB -BK -B512 -BkB -Bhuman --block-size=2M"
    for option in (*follows.split(), *amounts.split()):
        for depth in ("-s", "-a", "-d1"):
            check(option, depth, "-c", "link")
            check(option, depth, "-c", "top/a/out", "top", "top/dangling", "top/b/plain")


@pytest.mark.usefixtures("tree")
def test_patterns_and_paths_from_files(check):
    Path("patterns").write_bytes(b"file  \r\n\ntop/e*")
    Path("paths").write_bytes(b"top/b\0top\0\0none\0top/a/file")
    check("-aX", "patterns", "--exclude=sparse", "top")
    check("-c", "--files0-from=paths")
    assert b"none" in check("-X", "none", "top") + check("--files0-from=none")
    saved_by_notepad = b"\xef\xbb\xbfsparse\r\n"
    ours = subprocess.check_output([PROGRAM, "du", "-aX-", "top"], input=saved_by_notepad)
    assert ours == gnu_du("-a", "--exclude=sparse", "top")[1]


@pytest.mark.host
@pytest.mark.usefixtures("tree")
def test_variables_set_the_unit():
    units = "1 512 010 1M 4kB K k MB kB KiB 2GiB E 16E '1 'K human-readable h si 0 -5 x 1x 1Kx"
    settings = [[f"DU_BLOCK_SIZE={unit}"] for unit in [*units.split(), ""]]
    settings += [["BLOCK_SIZE=M", "BLOCKSIZE=1"], ["DU_BLOCK_SIZE=x", "BLOCK_SIZE=1"]]
    settings += [["BLOCKSIZE=512"], ["POSIXLY_CORRECT="], ["POSIXLY_CORRECT=1", "BLOCKSIZE=x"]]
    cases = [(variables, ["--apparent-size"]) for variables in settings]
    cases += [(["BLOCK_SIZE=M"], [option]) for option in ("-k", "-b", "-h", "--inodes")]
    for variables, options in cases:
        ours, gnus = (
            subprocess.check_output(["env", *variables, *command, "-s", *options, "top"])
            for command in ([PROGRAM, "du"], ["du"])
        )
        assert ours == gnus, (variables, options)


@pytest.mark.usefixtures("tree")
def test_goes_on_after_what_it_cannot_read(check):
    with unprivileged({"top/a": 0, "top/b": 0o444}):
        complaints = check("-b", "none", "", "top")
        assert sorted(check("-ab", "none", "", "top").splitlines()) == sorted(
            complaints.splitlines()
        )
        assert sorted(check("-d1", "none", "", "top").splitlines()) == sorted(
            complaints.splitlines()
        )
    assert sorted(complaints.decode().splitlines()) == [
        "batchdev du: '': No such file or directory",
        "batchdev du: 'none': No such file or directory",
        "batchdev du: 'top/a': Permission denied",
        "batchdev du: 'top/b/\\xfe': Permission denied",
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
        for options in "-ab", "-abx", "-bd1", "-bxd1":
            check(options, "top")
    finally:
        subprocess.run(["umount", "top/other", "top/a/cycle", "top/twice"], check=True)


@pytest.mark.host
@pytest.mark.parametrize("options", ["-bh", "--si"])
def test_sizes_round_as_in_gnu_du(check, options):
    edges = [
        base**power * times for base in (1000, 1024) for power in (1, 2, 3) for times in (1, 10)
    ]
    sizes = {
        edge * parts // 100 + more for edge in edges for parts in (99, 100) for more in (-1, 0, 1)
    }
    for size in sizes:
        with open(str(size), "wb") as file:
            file.truncate(size)
    check("-a", "--apparent-size", options)


@pytest.mark.host
@pytest.mark.parametrize("threads", ["1", "3", "auto"])
def test_threads_change_no_line(check, threads):
    make(*(f"top/{a}/{b}/{c}/file" for a in range(3) for b in range(12) for c in range(4)))
    for b in range(12):
        os.link("top/1/0/0/file", f"top/{b % 3}/{b}/link")
    for options in "-b", "-bd1", "-ba":
        check(options, f"--threads={threads}", "top")


@pytest.mark.host
def test_a_very_large_directory_comes_in_gnu_order(check):
    make("top/")
    for name in range(10_001):
        os.mknod(f"top/n{name}")
    check("-a", "top")


@pytest.mark.host
@pytest.mark.usefixtures("tree")
@pytest.mark.parametrize("program", [[PROGRAM], [sys.executable, "-m", "batchdev"]])
def test_as_a_program(program):
    def run(*words):
        return subprocess.run([*program, "du", *words], capture_output=True)

    result = run("top")
    assert (result.returncode, result.stdout, result.stderr) == (*gnu_du("top"), b"")
    assert run("none").returncode == 1
    assert b"--one-file-system" in run("--help").stdout
    assert run("-h").stdout == gnu_du("-h")[1]
    assert batchdev.__version__.encode() in run("--version").stdout
    assert b"'\\x1b[2J'" in run("\x1b[2J").stderr
    for mistake in "-z", "-d", "-d-1", "-dx", "--threads=0", "--threads=", *MISTAKES:
        refused = run("top", mistake)
        assert (refused.returncode, refused.stdout) == (2, b""), mistake
        assert b"--help" in refused.stderr


@pytest.mark.host
@pytest.mark.usefixtures("tree")
@pytest.mark.parametrize("interrupts", [False, True])
def test_progress_shows_on_a_terminal_and_is_erased(interrupts):
    make_links("top/many", 2000)
    master, slave = pty.openpty()
    reader, writer = os.pipe()
    # A full pipe holds the first line up for longer than progress waits.
    filling = os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    # A shell's background jobs ignore SIGINT, and pass that on.
    command = ["env", "--default-signal=INT", PROGRAM, "du", "top/a", "top"]
    with subprocess.Popen(command, stdout=writer, stderr=slave) as du:
        os.close(writer)
        wait_until(lambda: "pipe_write" in Path(f"/proc/{du.pid}/wchan").read_text())
        time.sleep(0.25)
        if interrupts:
            du.send_signal(signal.SIGINT)
        with open(reader, "rb") as pipe:
            output = pipe.read()[filling:]
    os.close(slave)
    shown = b""
    # A terminal passes output on in parts, and ends it with EIO.
    with contextlib.suppress(OSError):
        while part := os.read(master, 4096):
            shown += part
    os.close(master)
    assert re.fullmatch(rb"(\r\x1b\[K[\d,]+ files, 0 MiB so far)+\r\x1b\[K", shown)
    if interrupts:
        assert du.returncode == 128 + signal.SIGINT
    else:
        assert (du.returncode, output) == gnu_du("top/a", "top")
