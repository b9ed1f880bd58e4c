"""The threads of the jobs on trees, as a Python program meets them."""

import contextlib
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import batchdev
from tests.python.support import run_python, wait_until
from tests.trees.support import (
    below,
    descriptor_limit,
    make,
    make_wide,
    no_spare_descriptors,
    thread_count,
)
from tests.trees.test_rmtree import ctrl_c_when_read

pytestmark = pytest.mark.usefixtures("no_leaks")

JOBS = {
    "scan": lambda **options: list(batchdev.scan("top", stat=True, **options)),
    "tree_size": lambda **options: batchdev.tree_size("top", **options),
    "rmtree": lambda **options: batchdev.rmtree("top", **options),
}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Two threads can't send all of it, with stats, until the caller takes some."""
    top = str(tmp_path_factory.mktemp("large"))
    names = [f"{number:0250}" for number in range(1000)]
    make(f"{top}/file")
    for branch in range(40):
        os.mkdir(f"{top}/{branch}")
        for name in names:
            os.link(f"{top}/file", f"{top}/{branch}/{name}")
    yield top
    batchdev.rmtree(top)


def tasks():
    return set(os.listdir("/proc/self/task"))


@contextlib.contextmanager
def paused_scan(top):
    """A scan whose threads are held back. They must end with it."""
    before = tasks()
    with batchdev.scan(top, stat=True, threads=2) as entries:
        while not (started := tasks() - before):
            next(entries)
        for task in started:
            wait_until(lambda task=task: is_waiting(task))
        yield entries
    wait_until(lambda: tasks() <= before)


def is_waiting(task):
    with open(f"/proc/self/task/{task}/stat") as file:
        return file.read().rpartition(") ")[2][0] == "S"


@pytest.mark.parametrize("job", JOBS)
def test_ctrl_c_ends_the_threads(job, on_signal):
    make_wide("top", 4, 2)
    before, counts = thread_count(), []

    def interrupt(*_):
        counts.append(thread_count())
        raise KeyboardInterrupt

    on_signal(signal.SIGINT, interrupt)
    # The calling thread keeps the first directory for itself.
    with ctrl_c_when_read(f"top/{os.listdir('top')[0]}"):
        JOBS[job](threads=3)
    assert counts[0] > before
    assert os.path.exists("top")
    wait_until(lambda: thread_count() <= before)


@pytest.mark.host
def test_a_slow_loop_holds_the_threads_back(large):
    with paused_scan(large) as entries:
        time.sleep(0.1)
        paused_at = time.time_ns()
        os.utime(f"{large}/file", ns=(paused_at, paused_at))
        times = [entry.stat().st_mtime_ns for entry in entries if len(entry.name) == 250]
    # Each takes 400 bytes, and the thread was given half of 40,000.
    assert len(times) - times.count(paused_at) < 15_000
    assert len(times) > 39_000


@pytest.mark.host
def test_a_dropped_scan_ends_its_threads(large):
    before = thread_count()
    entries = batchdev.scan(large, stat=True, threads=2)
    while thread_count() == before:
        next(entries)
    del entries
    wait_until(lambda: thread_count() <= before)


@pytest.mark.host
def test_a_program_may_end_in_the_middle(large):
    script = """
import os, sys, batchdev
entries = batchdev.scan(sys.argv[1], stat=True, threads=4)
while len(os.listdir("/proc/self/task")) == 1:
    next(entries)
"""
    result = run_python(script, large)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.host
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_child_of_fork_is_refused_and_spoils_nothing(large):
    before = thread_count()
    entries = batchdev.scan(large, stat=True, threads=2)
    found = []
    while thread_count() == before:
        found.append(next(entries).path)
    if not (child := os.fork()):
        status = 1
        try:
            list(entries)
        except ChildProcessError:
            status = int(len(list(batchdev.scan(large, threads=2))) != 40_041)
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert sorted(found + [entry.path for entry in entries]) == below(large)


@pytest.mark.host
@pytest.mark.parametrize("job", [batchdev.scan, batchdev.walk])
def test_a_child_of_fork_does_not_cut_its_parent_short(large, job):
    def count(items):
        return sum(1 if job is batchdev.scan else len(item[1]) for item in items)

    items = job(large, threads=1)
    taken = count(next(items) for _ in range(50 if job is batchdev.scan else 2))
    if not (child := os.fork()):
        status = 1
        try:
            status = int(taken + count(items) != 40_041)
        except ChildProcessError:
            status = int(job is not batchdev.scan)
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert taken + count(items) == 40_041


def test_another_thread_may_go_on_with_a_scan():
    make_wide("top", 6, 2)
    entries = batchdev.scan("top", threads=3)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(next, entries).result()
    assert sorted(entry.path for entry in [first, *entries]) == below("top")


@pytest.mark.host
def test_paused_scans_leave_half_of_the_descriptors():
    make(*(f"top/{a}/{b}/{c}/file" for a in range(8) for b in range(8) for c in range(8)))
    reference = below("top")
    with descriptor_limit(100) as in_upper_half:
        scans = [batchdev.scan("top", threads=3, onerror=pytest.fail) for _ in range(100)]
        firsts = list(map(next, scans))
        wait_until(lambda: not in_upper_half())
        for first, entries in zip(firsts, scans, strict=True):
            assert sorted(entry.path for entry in [first, *entries]) == reference


def test_a_scan_with_none_to_spare_survives_chdir():
    make_wide("top", 12, 2)
    make("elsewhere/top/decoy")
    reference, elsewhere, found = below("top"), os.path.abspath("elsewhere"), []
    with no_spare_descriptors():
        for entry in batchdev.scan("top", threads=3, onerror=pytest.fail):
            found.append(entry.path)
            os.chdir(elsewhere)
    assert sorted(found) == reference


def test_audit_events():
    make("top/a/file", "top/b/keep")
    order = os.listdir("top")
    script = """
import os, sys, batchdev
jobs = batchdev.scan, batchdev.tree_size, batchdev.walk, batchdev.rmtree
heard = []

def hook(event, arguments):
    if event in ("os.walk", "os.scandir", "os.remove", "os.rmdir", "shutil.rmtree"):
        heard.append(f"{event} {arguments[0]}")
        if heard[-1] in ("os.walk secret", "os.remove top/b/keep"):
            raise LookupError

sys.addaudithook(hook)
for job in jobs:
    for top in "secret", "top/a", "top":
        heard.clear()
        try:
            list(job(top, threads=4) or [])
        except (LookupError, FileNotFoundError) as error:
            heard.append(type(error).__name__)
        print(*heard, sep=", ")
"""
    assert run_python(script).stdout.splitlines() == [
        *["os.walk secret, LookupError", "os.walk top/a", "os.walk top"] * 2,
        "os.walk secret, LookupError",
        "os.walk top/a, os.scandir top/a",
        ", ".join(["os.walk top, os.scandir top", *(f"os.scandir top/{name}" for name in order)]),
        "shutil.rmtree secret, os.rmdir secret, FileNotFoundError",
        "shutil.rmtree top/a, os.remove top/a/file, os.rmdir top/a",
        "shutil.rmtree top, os.remove top/b/keep, LookupError",
    ]
    assert below("top") == ["top/b", "top/b/keep"]
