import errno
import itertools
import os
import signal
import threading
import time
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

import batchdev
from tests.jobs.support import loop, make_files, meanwhile, pattern, plain, read, write
from tests.jobs.test_generated import draw_paths, inside, thread_counts
from tests.jobs.trees import seeded, trees


def streamed(paths, **options):
    pairs = list(batchdev.iter_read(iter(paths), return_exceptions=True, **options))
    assert [path for path, _ in pairs] == paths
    return [plain(contents) for _, contents in pairs]


def threads_running():
    return len(os.listdir("/proc/self/task"))


def bytes_read():
    return int(read("/proc/self/io").split()[1])


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


@pytest.mark.parametrize("threads", [1, "auto"])
def test_as_the_loop(backend, threads):
    write("long", pattern(300_000))
    paths = [*make_files(30), "missing", Path("long"), b"many", "/proc/version"]
    with batchdev.Report() as report:
        assert streamed(paths, threads=threads) == loop(read, paths)
    assert report.calls > len(paths)


@pytest.mark.host
@seeded(15)
@given(trees, thread_counts, st.data())
def test_generated(tree, threads, data):
    with inside(tree) as made:
        paths = draw_paths(data, made)
        assert streamed(paths, threads=threads) == loop(read, paths)


@pytest.mark.host
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_large_files_among_small_ones(threads):
    sizes = [0, 5, 40_000, 262_136, 262_137, 2_500_000, 9_000_000]
    for size in sizes:
        write(str(size), pattern(size))
    paths = [str(size) for size in sizes * 4]
    assert streamed(paths, threads=threads) == loop(read, paths)


def test_failure_is_raised_in_its_turn(here):
    write("../short", b"12")
    write("../long", b"123")
    files = batchdev.iter_read(["short"] * 3 + ["long", "short"], dir_fd=here, max_size=2)
    assert list(itertools.islice(files, 3)) == [("short", b"12")] * 3
    with pytest.raises(OSError, match="long") as caught:
        next(files)
    assert caught.value.errno == errno.EFBIG
    assert list(files) == []


def test_paths_before_a_wrong_one_come_first():
    paths, given = make_files(9), []
    with pytest.raises(TypeError):
        given.extend(path for path, _ in batchdev.iter_read([*paths, 3]))
    assert given == paths


def test_wrong_arguments_are_raised_at_once():
    with pytest.raises(TypeError, match="lone"):
        batchdev.iter_read("path")
    with pytest.raises(ValueError, match="max_size"):
        batchdev.iter_read([], max_size=-1)


@pytest.mark.host
@pytest.mark.parametrize("threads", [1, 2, 4])
def test_endless_source_is_read_only_a_little_ahead(threads):
    write("file", pattern(100_000))
    taken, before = itertools.count(), threads_running()
    start = bytes_read()
    files = batchdev.iter_read(("file" for _ in taken), threads=threads)
    assert sum(len(data) for _, data in itertools.islice(files, 2000)) == 200_000_000
    time.sleep(0.1)
    assert bytes_read() - start < 200_000_000 + threads * (8 << 20)
    assert next(taken) <= 2000 + 4096
    files.close()
    wait_until(lambda: threads_running() <= before)


@pytest.mark.host
def test_reads_while_the_caller_does_something_else():
    write("first")
    os.mkfifo("fifo")
    files = batchdev.iter_read(iter(["first", "fifo"]))
    assert next(files) == ("first", b"")
    write("fifo", b"this would block with no reader")
    assert next(files) == ("fifo", b"this would block with no reader")


@pytest.mark.host
def test_close_stops_a_blocked_read():
    write("first")
    os.mkfifo("fifo")
    before = threads_running()
    files = batchdev.iter_read(iter(["first", "fifo"]))
    next(files)
    with open("fifo", "wb", buffering=0) as silent:
        files.close()
        with pytest.raises(BrokenPipeError):
            silent.write(b"x")
    wait_until(lambda: threads_running() <= before)


@pytest.mark.host
@pytest.mark.parametrize("threads", [1, "auto"])
def test_ctrl_c_stops_a_blocked_read(on_signal, threads):
    os.mkfifo("fifo")
    stopped, main = threading.Event(), threading.get_ident()

    def interrupt():
        with open("fifo", "wb"):
            signal.pthread_kill(main, signal.SIGINT)
            stopped.wait()

    with meanwhile(interrupt):
        with pytest.raises(KeyboardInterrupt):
            next(batchdev.iter_read(["fifo"], threads=threads))
        stopped.set()


@pytest.mark.host
def test_child_of_fork_gets_an_error_and_the_parent_goes_on():
    paths = make_files(50)
    files = batchdev.iter_read(iter(paths))
    next(files)
    if not (child := os.fork()):
        try:
            list(files)
        except ChildProcessError:
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert [data for _, data in files] == loop(read, paths[1:])


@pytest.mark.parametrize("threads", [1, "auto"])
def test_relative_paths_start_where_it_was_called(backend, threads):
    paths = make_files(40)
    fd = os.open(".", os.O_RDONLY)
    readers = [batchdev.iter_read(paths, dir_fd=top, threads=threads) for top in (None, fd)]
    os.close(fd)
    os.chdir("many")
    for files in readers:
        assert list(files) == [(path, path.encode()) for path in paths]


@pytest.mark.parametrize("threads", [1, 2, 4])
@pytest.mark.parametrize("before", [["missing"], [], ["long"]])
def test_files_are_given_while_a_later_one_blocks(backend, threads, before):
    write("long", pattern(100_000))
    os.mkfifo("fifo")
    paths = [*make_files(40), *before]
    files = batchdev.iter_read([*paths, "fifo"], return_exceptions=True, threads=threads)
    assert [plain(data) for _, data in itertools.islice(files, len(paths))] == loop(read, paths)
    with meanwhile(lambda: write("fifo", b"reply")):
        assert list(files) == [("fifo", b"reply")]


@pytest.mark.parametrize("source", [lambda paths: paths, iter])
def test_list_may_grow_in_the_loop(source):
    for number in range(5):
        write(str(number), b"%d" % (number + 1) if number < 4 else b"")
    paths = ["0"]
    for _, data in batchdev.iter_read(source(paths)):
        paths += data.decode().split()
    assert paths == list("01234")


@pytest.mark.root
@pytest.mark.parametrize("threads", [1, "auto"])
def test_files_are_given_while_a_mount_is_stalled(backend, fuse, threads):
    mock = fuse(f"--hold=stat:{os.path.abspath('hold')}")
    paths = make_files(3)
    stalled = [mock.path / "top" / Path(path).name for path in make_files(80, mock.backing / "top")]
    write("hold")
    files = batchdev.iter_read(paths + stalled, threads=threads)
    try:
        assert list(itertools.islice(files, 3)) == [(path, path.encode()) for path in paths]
    finally:
        os.unlink("hold")
    assert list(files) == [(path, read(path)) for path in stalled]
