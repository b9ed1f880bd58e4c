"""What is fetched for real programs on a slow mount, and what is left alone."""

import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.python.support import wait_until
from tests.trees.support import NOBODY

from .support import (
    RUN,
    SLOW,
    fetched_for,
    fetching,
    is_idle,
    make_tree,
    outcome,
    paused,
    plain,
    report_in,
    run,
)

# An emulated guest is too slow to get ahead of a command, so `make test-prefetch` runs these.
pytestmark = [pytest.mark.root, pytest.mark.host]

WALK = """import os
for top, _, names in os.walk("."):
    for name in names:
        if name.endswith("txt"):
            print(top, name, len(open(f"{top}/{name}").read()))"""
READERS = {
    "tar": ["tar", "cf", "OUT", "."],
    "grep": ["grep", "-r", "needle"],
    "cp": ["cp", "-a", ".", "OUT"],
    "rsync": ["rsync", "-a", "./", "OUT"],
    "python": [sys.executable, "-SIc", WALK],
    "children": ["sh", "-c", "cd d0/..; find . -type f -print0 | xargs -0 md5sum"],
}


def contents_of(top):
    if not top.is_dir():
        return top.exists() and top.read_bytes()
    return {
        path.relative_to(top): (
            (status := path.lstat()).st_mode,
            status.st_mtime_ns,
            path.is_file() and path.read_bytes(),
        )
        for path in top.rglob("*")
    }


@pytest.fixture
def slow(fuse):
    mock = fuse(*SLOW)
    make_tree(mock.backing)
    return mock


@pytest.mark.parametrize("program", READERS)
def test_a_reader_gives_the_same_and_uses_what_is_fetched(program, slow, tmp_path):
    (slow.backing / "d1/link").symlink_to("../d0")
    (slow.backing / "d2/\udcff \n").write_bytes(bytes(3 << 20))
    for path in slow.backing.rglob("*"):
        os.utime(path, (1, 2), follow_symlinks=False)

    def words(name):
        return [str(tmp_path / name) if word == "OUT" else word for word in READERS[program]]

    ours = run(*words("ours"), options=["-v"], cwd=slow.path)
    assert outcome(ours) == outcome(plain(*words("theirs"), cwd=slow.path))
    assert ours.returncode == 0
    assert contents_of(tmp_path / "ours") == contents_of(tmp_path / "theirs")
    report = report_in(ours.stderr)
    assert report.files_used >= max(10, report.files - 1)


@pytest.mark.parametrize("quirks", [[], ["--no-d-type"]])
def test_du_gets_no_contents(fuse, quirks):
    mock = fuse(*SLOW, *quirks)
    make_tree(mock.backing)
    done = run("du", "-a", options=["-v"], cwd=mock.path)
    assert outcome(done) == outcome(plain("du", "-a", cwd=mock.path))
    assert report_in(done.stderr).stats_used > 10
    assert mock.calls("open") == mock.calls("read") == 0


def test_contents_are_fetched_where_only_names_and_inodes_are_cached(fuse):
    mock = fuse(*SLOW)
    make_tree(mock.backing, 60, 5)
    plain("du", mock.path)
    assert fetched_for("grep", "-r", "needle", mock.path).files_used > 100


def test_find_by_name_gets_no_stats(slow):
    report = fetched_for("find", slow.path, "-name", "f1.txt")
    assert report.directories_used > 5
    assert report.stats == report.files == 0
    assert slow.calls("stat") < 12 * 12


def test_libcs_own_walks_are_followed(slow, c_program):
    for walk in "nftw", "fts", "scandir":
        make_tree(slow.backing / walk)
        assert fetched_for(c_program("run_walker"), walk, slow.path / walk).stats_used > 10, walk


@pytest.fixture(scope="module")
def wide_tree(tmp_path_factory):
    """Fetching all of it would take several times the allowance."""
    top = tmp_path_factory.mktemp("wide")
    for number in range(1200):
        directory = top / f"p{number % 6}/node_modules/m{number}"
        directory.mkdir(parents=True)
        for name in "ab":
            (directory / name).write_text("needle\n")
    for number in range(6):
        make_tree(top / f"p{number}", 3, 4)
    return top


@pytest.mark.parametrize(
    "script",
    [
        "find . -maxdepth 2",
        "find . -name node_modules -prune -o -size +1",
        "grep -rc --exclude-dir=node_modules needle .",
        "grep -rq needle .",
        "grep -r needle . | head -n 100",
    ],
)
def test_a_command_that_prunes_or_stops_costs_little(script, fuse, wide_tree):
    def requests(action):
        mock = fuse(*SLOW)
        subprocess.run(["cp", "-al", f"{wide_tree}/.", mock.backing], check=True)
        action(mock.path)
        return len(mock.log.read_text().split())

    def follow(top):
        with paused(f"({script}) >/dev/null; echo $?; read line", cwd=top) as state:
            print(file=state.command.stdin, flush=True)
            assert state.command.stdout.readline() == "0\n"
            wait_until(lambda: is_idle(state.prefetcher))

    own = requests(lambda top: plain("sh", "-c", script, cwd=top))
    assert 0 < requests(follow) - own <= 2 * own + 2000


def test_a_named_tree_is_fetched_whole_and_then_needs_no_server(slow):
    with fetching(slow.path) as reports:
        pass
    assert (reports[0].directories, reports[0].files) == (16, 144)
    reads = slow.calls("read")
    plain("grep", "-r", "needle", slow.path)
    assert slow.calls("read") == reads


def test_a_named_tree_is_fetched_past_what_is_cached(slow):
    make_tree(slow.backing, 30, 20)
    plain("grep", "-r", "needle", slow.path)
    with fetching(slow.path) as reports:
        pass
    assert reports[0].files == 600


def test_a_named_tree_is_followed_instead_where_that_is_possible(fuse, tmp_path):
    hold = tmp_path / "hold"
    hold.touch()
    mock = fuse(*SLOW, f"--hold=readdir:{hold}")
    make_tree(mock.backing)
    with paused('du "$1"', mock.path, options=["--path", mock.path]) as state:
        print(file=state.command.stdin, flush=True)
        wait_until(lambda: mock.calls("opendir") == 2 and is_idle(state.prefetcher, ""))
        hold.unlink()
        assert state.command.wait() == 0
    assert mock.calls("open") == 0


def test_no_mount_is_entered_before_the_command(fuse, slow):
    inner = fuse(*SLOW)
    make_tree(inner.backing)
    (slow.backing / "d2/inner").mkdir()
    subprocess.run(["mount", "--bind", inner.path, slow.path / "d2/inner"], check=True)
    with fetching(slow.path) as reports:
        pass
    assert reports[0].files == 144
    assert inner.log.read_text() == ""
    fetched_for("du", "-x", slow.path)
    assert inner.calls("opendir") == 0
    assert fetched_for("grep", "-r", "needle", slow.path / "d2").files_used > 10
    assert inner.calls("opendir")


def test_a_child_that_cannot_read_our_library_hears_nothing_of_it(installed):
    installed.parent.chmod(0o700)
    words = ["setpriv", f"--reuid={NOBODY}", "id", "-u"]
    assert outcome(plain(installed, "run", *words)) == (0, f"{NOBODY}\n", "")


def test_a_set_id_program_runs_as_ever(installed):
    program = Path(shutil.copy(shutil.which("id"), installed.parent))
    os.chown(program, NOBODY, NOBODY)
    program.chmod(0o6755)
    done = plain(installed, "run", "-v", program)
    assert outcome(done) == outcome(plain(program))
    assert "euid" not in done.stdout or "could not be followed" in done.stderr


def test_rm_has_no_file_opened(slow):
    assert fetched_for("rm", "-r", *slow.path.iterdir()).files == 0
    assert not list(slow.backing.iterdir())
    assert slow.calls("open") == 0


def test_a_file_is_not_unlinked_while_we_have_it_open(fuse, tmp_path):
    hold = tmp_path / "hold"
    hold.touch()
    mock = fuse(*SLOW, f"--hold=read:{hold}")
    (mock.backing / "file").write_text("text")
    script = 'echo; exec unlink "$1"'
    with paused(script, mock.path / "file", options=["--path", mock.path]) as state:
        wait_until(lambda: mock.calls("read"))
        print(file=state.command.stdin, flush=True)
        place = Path(f"/proc/{state.command.pid}/wchan")
        wait_until(lambda: "nanosleep" in place.read_text() or mock.calls("unlink"))
        assert not mock.calls("unlink")
        hold.unlink()
        assert state.command.wait() == 0


def test_a_stalled_mount_holds_up_neither_the_command_nor_its_pipes(fuse, tmp_path):
    hold = tmp_path / "hold"
    hold.touch()
    mock = fuse(*SLOW, f"--hold=readdir:{hold}")
    with paused("echo done", options=["-v", "--path", mock.path]) as state:
        wait_until(lambda: mock.calls("readdir"))
        assert state.command.communicate("\n")[0] == "done\n"
        # Only the thread in that call is left, as the kernel can't end it until there is an answer.
        status = Path(f"/proc/{state.prefetcher}/status")
        wait_until(lambda: "zombie" in status.read_text())
        hold.unlink()
        state.wait_for_prefetcher()


@pytest.mark.parametrize(
    "start",
    [
        "os.system('true')",
        "libc.pclose(ctypes.c_void_p(libc.popen(b'true', b'r')))",
        "os.execve(os.open('/bin/true', 0), ['true'], os.environ)",
        "libc.execveat(os.open('/bin', 0), b'true', words, environ, 0)",
    ],
)
def test_no_way_to_start_a_child_makes_the_loader_complain(installed, start):
    installed.parent.chmod(0o700)
    script = f"""import ctypes, os
libc, words = ctypes.CDLL(None), (ctypes.c_char_p * 2)(b"true")
environ = ctypes.c_void_p.in_dll(libc, "environ")
libc.popen.restype = ctypes.c_void_p
os.setuid({NOBODY})
{start}"""
    assert outcome(plain(installed, "run", sys.executable, "-SIc", script)) == (0, "", "")


def test_the_first_process_of_a_container_is_given_no_child():
    look = ["cat", "/proc/1/task/1/children"]
    assert outcome(plain("unshare", "-pf", "--mount-proc", *RUN, *look)) == (0, "", "")


def test_a_low_limit_on_processes_is_left_to_the_command(installed):
    words = ["prlimit", "--nproc=3", installed, "run", "sh", "-c", "sleep 0.1 | cat"]
    assert outcome(plain(*words, user=54321)) == (0, "", "")


@pytest.mark.parametrize(("most", "fetches"), [("20", False), ("max", True), ("9000", True)])
def test_so_is_that_of_a_control_group(most, fetches):
    script = f"""mount -t tmpfs mock /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir pids &&
        echo {most} | tee pids.max >pids/pids.max && exec "$@" """
    done = plain("unshare", "-m", "sh", "-c", script, "sh", *RUN, "printenv", "BATCHDEV_RUN")
    assert (bool(done.stdout), done.stderr) == (fetches, "")


@pytest.mark.parametrize("script", ["exit", "exec true", 'umount -c "$1"'])
def test_a_mount_is_let_go_before_the_command_ends_or_unmounts_it(script, fuse, tmp_path):
    mock = fuse("--cache", "--threads=32", "--delay=read:20000")
    make_tree(mock.backing, 3, 40)
    (point := tmp_path / "bound").mkdir()
    subprocess.run(["mount", "--bind", mock.path, point], check=True)
    with paused(script, point, options=["--path", point]) as state:
        wait_until(lambda: mock.calls("read"))
        print(file=state.command.stdin, flush=True)
        assert os.waitid(os.P_PID, state.command.pid, os.WEXITED | os.WNOWAIT).si_status == 0
        assert "umount" in script or ctypes.CDLL(None).umount(bytes(point)) == 0
