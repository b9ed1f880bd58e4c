"""Each job beside the code that it replaces."""

import os
import random
import resource
import shutil
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import batchdev

from ..catalog import FILE_BYTES
from . import loops

_SAMPLED = 500
_SOCKETS = 1000
# Beside a busy thread the loop can take 5 ms a file.
_CONTENDED_LOOP_SHARE = 10


@dataclass(frozen=True)
class Files:
    """A tree to read, and a directory that has the runner and room to write."""

    work: Path
    tree: str
    paths: list[str]


@dataclass(frozen=True)
class Case:
    """Ways to get one answer. Only the call of `job` or of a rival is timed."""

    items: int
    job: Callable[[], object]
    # The first is the reference. `loop` is the best plain Python, and `idiom` the usual.
    rivals: dict[str, Callable[[], object]]
    before: Callable[[], object] = lambda: None
    # Gives the answer from a run's return value and effects, and undoes those.
    after: Callable[[object], object] = lambda returned: returned
    # If the rivals are given fewer items than the job, how many, and the job's right answer.
    rival_items: int = 0
    expected: object = None
    in_process: bool = True


def make_tree(work: Path, name: str, items: int, size: int = FILE_BYTES) -> str:
    (work / name).mkdir()
    subprocess.run([work / "runner", "-C", work / name, "tree", str(items), str(size)], check=True)
    return str(work / name)


def files_in(tree: str) -> list[str]:
    return sorted(f"{top}/{name}" for top, _, names in os.walk(tree) for name in names)


def _stat_many(files: Files, _: ExitStack) -> Case:
    paths = files.paths
    return Case(
        len(paths),
        lambda: sum(batchdev.stat_many(paths, follow_symlinks=False).st_size),
        {"loop": lambda: loops.sum_sizes(paths)},
    )


def _stat_shuffled(files: Files, stack: ExitStack) -> Case:
    top = files.work / "shuffled"
    stack.callback(shutil.rmtree, top)
    paths = [f"{top}/project/src/part{n % 20}/{n}.c" for n in range(min(len(files.paths), 2000))]
    batchdev.mkdir_many({path.rpartition("/")[0] for path in paths}, parents=True)
    batchdev.write_many([(path, bytes(FILE_BYTES)) for path in paths])
    random.Random(0).shuffle(paths)
    return _stat_many(replace(files, paths=paths), stack)


@contextmanager
def _busy_thread() -> Iterator[None]:
    """Keep another CPU busy. On this one, the two threads would not meet at the GIL."""

    def spin() -> None:
        os.sched_setaffinity(0, {max(cpus)})
        while not done.is_set():
            pass

    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    done = threading.Event()
    thread = threading.Thread(target=spin)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        os.sched_setaffinity(0, cpus)


def _stat_many_contended(files: Files, stack: ExitStack) -> Case:
    few = files.paths[::_CONTENDED_LOOP_SHARE]
    case = replace(
        _stat_many(files, stack),
        rivals={"loop": lambda: loops.sum_sizes(few)},
        rival_items=len(few),
        expected=loops.sum_sizes(files.paths),
    )
    stack.enter_context(_busy_thread())
    return case


def _read_many(files: Files, _: ExitStack) -> Case:
    objects = [Path(path) for path in files.paths]
    return Case(
        len(objects),
        lambda: batchdev.read_many(files.paths),
        {
            "idiom": lambda: [path.read_bytes() for path in objects],
            "loop": lambda: loops.read_files(files.paths),
        },
    )


def _scratch(files: Files, stack: ExitStack) -> list[str]:
    """Return paths like those of the tree, in directories that exist but are empty."""
    scratch = files.work / "scratch"
    stack.callback(shutil.rmtree, scratch, ignore_errors=True)
    paths = [f"{scratch}{path.removeprefix(files.tree)}" for path in files.paths]
    for directory in {path.rpartition("/")[0] for path in paths}:
        os.makedirs(directory)
    return paths


def _readlink_many(files: Files, stack: ExitStack) -> Case:
    links = _scratch(files, stack)
    for link, target in zip(links, files.paths, strict=True):
        os.symlink(target, link)
    return Case(
        len(links),
        lambda: batchdev.readlink_many(links),
        {"loop": lambda: [os.readlink(link) for link in links]},
    )


def _write_many(files: Files, stack: ExitStack) -> Case:
    paths = _scratch(files, stack)
    items = [(path, path.encode().ljust(FILE_BYTES)) for path in paths]
    objects = [(Path(path), data) for path, data in items]

    def read_and_remove(sizes: object) -> object:
        written = batchdev.read_many(paths)
        batchdev.unlink_many(paths)
        return sizes, written

    return Case(
        len(items),
        lambda: batchdev.write_many(items),
        {
            "idiom": lambda: [path.write_bytes(data) for path, data in objects],
            "loop": lambda: loops.write_files(items),
        },
        after=read_and_remove,
    )


def _unlink_many(files: Files, stack: ExitStack) -> Case:
    paths = _scratch(files, stack)

    def loop() -> None:
        for path in paths:
            os.unlink(path)

    return Case(
        len(paths),
        lambda: batchdev.unlink_many(paths),
        {"loop": loop},
        before=lambda: batchdev.write_many((path, bytes(FILE_BYTES)) for path in paths),
        after=lambda _: files_in(str(files.work / "scratch")),
    )


def _lift_descriptor_limit() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _send_many(files: Files, stack: ExitStack) -> Case:
    _lift_descriptor_limit()
    count = min(_SOCKETS, len(files.paths))
    pairs = [[stack.enter_context(end) for end in socket.socketpair()] for _ in range(count)]
    senders = [sender for sender, _ in pairs]
    message, flags = bytes(range(64)), int(socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)
    return Case(
        count,
        lambda: batchdev.send_many(senders, message),
        {"loop": lambda: [sender.send(message, flags) for sender in senders]},
        after=lambda sizes: (sizes, [end.recv(1024, socket.MSG_DONTWAIT) for _, end in pairs]),
    )


def _sampler(files: Files, stack: ExitStack) -> Case:
    _lift_descriptor_limit()
    count = min(_SAMPLED, len(files.paths))
    command = [str(files.work / "runner"), "sleepers", str(count)]
    sleepers = stack.enter_context(
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    )
    assert sleepers.stdout
    paths = [sleepers.stdout.readline().strip() for _ in range(count)]

    def read(path: str) -> bytes:
        with open(path, "rb") as file:
            return file.read()

    held: list[int] = []

    def pread() -> list[bytes]:
        # Opened by the warm-up, so that a run with no rivals holds none.
        for path in paths[len(held) :]:
            held.append(os.open(path, os.O_RDONLY))
            stack.callback(os.close, held[-1])
        return [os.pread(fd, 4096, 0) for fd in held]

    sampler = stack.enter_context(batchdev.Sampler(paths))
    return Case(
        count,
        sampler.sample,
        {
            "idiom": lambda: [read(path) for path in paths],
            "loop": lambda: loops.read_files(paths),
            "pread": pread,
        },
    )


def _walk(files: Files, _: ExitStack) -> Case:
    return Case(
        len(files.paths),
        lambda: sum(sum(stats.st_size) for _, _, stats in batchdev.walk(files.tree)),
        {
            "idiom": lambda: loops.sum_sizes_by_os_walk(files.tree),
            "loop": lambda: loops.sum_sizes_below(files.tree),
        },
    )


def _rmtree(files: Files, _: ExitStack) -> Case:
    doomed = files.work / "doomed"
    return Case(
        len(files.paths),
        lambda: batchdev.rmtree(doomed),
        {"loop": lambda: shutil.rmtree(doomed)},
        before=lambda: make_tree(files.work, doomed.name, len(files.paths)),
        after=lambda _: doomed.exists(),
    )


def _sync(files: Files, stack: ExitStack) -> Case:
    """Nothing has changed. The loop only looks at the sizes."""
    mirror = str(files.work / "mirror")
    stack.callback(shutil.rmtree, mirror)
    batchdev.sync(files.tree, mirror)
    return Case(
        len(files.paths),
        lambda: batchdev.sync(files.tree, mirror, delete=True, threads=1).copied == 0,
        {"loop": lambda: _sizes(files.tree) == _sizes(mirror)},
    )


def _sizes(top: str) -> list[int]:
    return [os.lstat(path).st_size for path in files_in(top)]


def _c_du(files: Files, _: ExitStack) -> Case:
    # Always the large tree, as starting a process would swamp a small one.
    tree = str(files.work / "tree")
    return Case(
        len(files_in(tree)),
        lambda: subprocess.check_output([files.work / "du", tree]),
        {"gnu_du": lambda: subprocess.check_output(["du", "-s", tree])},
        in_process=False,
    )


_CASES: dict[str, Callable[[Files, ExitStack], Case]] = {
    "stat_many": _stat_many,
    "stat_shuffled": _stat_shuffled,
    "stat_many_contended": _stat_many_contended,
    "read_many": _read_many,
    "readlink_many": _readlink_many,
    "write_many": _write_many,
    "unlink_many": _unlink_many,
    "send_many": _send_many,
    "Sampler": _sampler,
    "walk": _walk,
    "rmtree": _rmtree,
    "sync": _sync,
    "c_du": _c_du,
}


@contextmanager
def case(name: str, files: Files) -> Iterator[Case]:
    """Set a job's case up for the length of a `with` block."""
    with ExitStack() as stack:
        yield _CASES[name](files, stack)
