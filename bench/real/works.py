"""Each piece of work on the real tree, and the ways to do it."""

import os
import shutil
import subprocess
import tempfile
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import batchdev
from batchdev import aio
from tests.vm import host

from ..jobs import loops
from . import awaited, slow

_BATCHDEV = host.BUILD / "bin/batchdev"
_TMPFS = Path("/dev/shm")
_POOL_THREADS = 16
_TASKS = 100
_AWAITED_FILES = 4000
_LISTED_DIRECTORIES = 2000
_SLOW_FILES = 500
_SERVED_FILES = 1000
_FEW_FILES = 10
_FEW_REPEATS = 1000

Way = Callable[[], Any]


@dataclass(frozen=True)
class Tree:
    """A tree to read, a sample of its files, and an empty directory on the same file system."""

    top: str
    entries: int
    files: list[str]
    # A name's ending to search for, and a directory below the top to copy and remove.
    suffix: str
    branch: str
    scratch: Path
    # For what must last until the work has been measured.
    cleanup: ExitStack


@dataclass(frozen=True)
class Work:
    """Ways to get one answer, under the names that the tables show. Only their calls are timed."""

    title: str
    items: int
    ours: dict[str, Way]
    # None for one that is not installed. The last gives the right answer, and is always there.
    rivals: dict[str, Way | None]
    before: Callable[[], object] = lambda: None
    # Gives the answer from a way's return value and effects, and undoes those.
    after: Callable[[Any], object] = lambda returned: returned
    # Work that writes takes so long to set up that it gets fewer rounds.
    writes: bool = False
    also_cold: bool = True
    # Fewer than usual, or 0.
    rounds: int = 0
    cold_rounds: int = 0


def _command(*words: str | Path, parse: Callable[[str], Any] = str) -> Way:
    return lambda: parse(subprocess.check_output(words, text=True))


def _if_installed(*words: str | Path, parse: Callable[[str], Any] = str) -> Way | None:
    return _command(*words, parse=parse) if shutil.which(words[0]) else None


def _first_number(output: str) -> int:
    return int(output.split()[0])


def _disk_usage(tree: Tree) -> Work:
    def kib(output: str) -> int:
        return 1024 * _first_number(output)

    return Work(
        "Disk usage",
        tree.entries,
        {
            "tree_size": lambda: batchdev.tree_size(tree.top).disk_usage,
            "batchdev du": _command(_BATCHDEV, "du", tree.top, parse=kib),
        },
        {
            "diskus": _if_installed("diskus", tree.top, parse=_first_number),
            "GNU du": _command("du", "-sk", tree.top, parse=kib),
        },
    )


def _find(tree: Tree) -> Work:
    top, suffix = tree.top, tree.suffix

    def scan() -> list[str]:
        with batchdev.scan(top, include=[f"*{suffix}"]) as entries:
            return [entry.path for entry in entries]

    def scandir_rs() -> list[str]:
        search = import_module("scandir_rs").Walk(
            top, skip_hidden=False, file_include=[f"*{suffix}"]
        )
        return [f"{top}/{name}" for name in search.collect().files]

    return Work(
        f"Find `*{suffix}`",
        tree.entries,
        {"scan": scan},
        {
            "fd": _if_installed("fd", "-u", "-e", suffix[1:], ".", top, parse=str.splitlines),
            "scandir-rs": scandir_rs if find_spec("scandir_rs") else None,
            "os.scandir": lambda: loops.find_suffix(top, suffix),
        },
        after=sorted,
    )


def _stat_tree(tree: Tree) -> Work:
    return Work(
        "Stat every entry",
        tree.entries,
        {"walk": lambda: sum(sum(stats.st_size) for _, _, stats in batchdev.walk(tree.top))},
        {"os.scandir": lambda: loops.sum_sizes_below(tree.top)},
    )


def _stat_files(tree: Tree) -> Work:
    def stat_many() -> int:
        return sum(batchdev.stat_many(tree.files, follow_symlinks=False).st_size)

    return Work(
        f"Stat {len(tree.files):,} files",
        len(tree.files),
        {"stat_many": stat_many},
        {"os.lstat": lambda: loops.sum_sizes(tree.files)},
    )


def _checksums(contents: list[bytes]) -> list[int]:
    return [zlib.crc32(content) for content in contents]


def _read_files(tree: Tree) -> Work:
    def in_threads() -> list[bytes]:
        # A share for each thread: a future for each file would cost more than its read.
        size = -(-len(tree.files) // _POOL_THREADS)
        shares = [tree.files[start : start + size] for start in range(0, len(tree.files), size)]
        with ThreadPoolExecutor(_POOL_THREADS) as pool:
            return [data for share in pool.map(loops.read_files, shares) for data in share]

    return Work(
        f"Read {len(tree.files):,} files",
        len(tree.files),
        {
            "read_many": lambda: batchdev.read_many(tree.files),
            "read_many(threads=1)": lambda: batchdev.read_many(tree.files, threads=1),
        },
        {f"{_POOL_THREADS} threads": in_threads, "os.read": lambda: loops.read_files(tree.files)},
        after=_checksums,
    )


def _read_few(tree: Tree) -> Work:
    few = tree.files[:_FEW_FILES]

    def repeated(threads: Literal[1, "auto"]) -> list[bytes]:
        for _ in range(_FEW_REPEATS):
            contents = batchdev.read_many(few, threads=threads)
        return contents

    return Work(
        f"Read {len(few)} files",
        len(few) * _FEW_REPEATS,
        {"read_many": lambda: repeated("auto")},
        {"one thread": lambda: repeated(1)},
        after=_checksums,
        also_cold=False,
    )


def _await_reads(tree: Tree) -> Work:
    files = tree.files[:_AWAITED_FILES]

    def way(read: awaited.Read) -> Way:
        return lambda: awaited.in_tasks(read, files, _TASKS)

    return Work(
        f"Read {len(files):,} files in {_TASKS} tasks",
        len(files),
        {"aio.read_bytes": way(aio.read_bytes)},
        {
            "aiofiles": way(awaited.read_with_aiofiles) if find_spec("aiofiles") else None,
            "asyncio.to_thread": way(awaited.read_in_thread),
        },
        after=_checksums,
        also_cold=False,
    )


def _await_alone(tree: Tree) -> Work:
    files = tree.files[:_AWAITED_FILES]
    return Work(
        f"Stat {len(files):,} files in one task",
        len(files),
        {"aio.stat": lambda: awaited.in_tasks(aio.stat, files, 1)},
        {"asyncio.to_thread": lambda: awaited.in_tasks(awaited.stat_in_thread, files, 1)},
        after=lambda stats: [status.st_size for status in stats],
        also_cold=False,
    )


def _await_listings(tree: Tree) -> Work:
    listed = [directory for directory, _, _ in islice(os.walk(tree.top), _LISTED_DIRECTORIES)]
    return Work(
        f"List {len(listed):,} directories with sizes, in {_TASKS} tasks",
        len(listed),
        {"aio.scandir": lambda: awaited.in_tasks(awaited.list_sizes, listed, _TASKS)},
        {
            "asyncio.to_thread": lambda: awaited.in_tasks(
                awaited.list_sizes_in_thread, listed, _TASKS
            )
        },
        also_cold=False,
    )


def _await_slow_mount(tree: Tree) -> Work:
    backing, point = (
        Path(tree.cleanup.enter_context(tempfile.TemporaryDirectory(dir=tree.scratch)))
        for _ in range(2)
    )
    files = []
    for number, path in enumerate(tree.files[:_SLOW_FILES]):
        shutil.copy(path, backing / str(number))
        files.append(f"{point}/{number}")
    tree.cleanup.enter_context(slow.mounted(backing, point))
    return Work(
        f"Read {len(files):,} files of a mock slow mount, in {_TASKS} tasks",
        len(files),
        {"aio.read_bytes": lambda: awaited.in_tasks(aio.read_bytes, files, _TASKS)},
        {"asyncio.to_thread": lambda: awaited.in_tasks(awaited.read_in_thread, files, _TASKS)},
        after=_checksums,
        also_cold=False,
    )


def _serve(tree: Tree) -> Work:
    files = tree.files[:_SERVED_FILES]

    def way(calls: object) -> Way:
        server = awaited.load_server(calls)
        return lambda: awaited.fetch_all(server, tree.top, files, _TASKS)

    return Work(
        f"Serve {len(files):,} files to {_TASKS} clients",
        len(files),
        {"serve.py": way(aio)},
        {"asyncio.to_thread": way(awaited.IN_THREADS)},
        also_cold=False,
    )


def _stream_files(tree: Tree) -> Work:
    # The contents are kept, as read_many must keep them, so that both do the same work.
    return Work(
        f"Stream {len(tree.files):,} files",
        len(tree.files),
        {"iter_read": lambda: [data for _, data in batchdev.iter_read(tree.files)]},
        {
            "read_many": lambda: batchdev.read_many(tree.files),
        },
        after=_checksums,
    )


def _write_files(tree: Tree) -> Work:
    copy = tree.scratch / "written"
    paths = [f"{copy}{path.removeprefix(tree.top)}" for path in tree.files]
    items = list(zip(paths, loops.read_files(tree.files), strict=True))

    def make_directories() -> None:
        for directory in sorted({os.path.dirname(path) for path in paths}):
            os.makedirs(directory, exist_ok=True)

    def read_and_remove(sizes: list[int]) -> object:
        written = _checksums(loops.read_files(paths))
        shutil.rmtree(copy)
        return sizes, written

    return Work(
        f"Write {len(items):,} files",
        len(items),
        {'write_many(threads="auto")': lambda: batchdev.write_many(items, threads="auto")},
        {"os.write": lambda: loops.write_files(items)},
        before=make_directories,
        after=read_and_remove,
        writes=True,
        also_cold=False,
    )


def _copy_tree(tree: Tree) -> Work:
    original, copy = Path(tree.top, tree.branch), _TMPFS / f"batchdev-bench-{os.getpid()}"
    entries = 1 + sum(1 for _ in original.rglob("*"))

    def read_and_remove(_: object) -> object:
        """Not the times, as cpz does not keep them."""
        paths = sorted(map(str, copy.rglob("*")))
        files = [path for path in paths if os.path.isfile(path)]
        answer = (
            [path.removeprefix(str(copy)) for path in paths],
            _checksums(loops.read_files(files)),
        )
        shutil.rmtree(copy)
        return answer

    return Work(
        f"Copy {entries:,} entries to tmpfs",
        entries,
        {"copytree": lambda: batchdev.copytree(original, copy, symlinks=True)},
        {
            "cpz": _if_installed("cpz", original, copy),
            "cp -a": _command("cp", "-a", original, copy),
            "shutil.copytree": lambda: shutil.copytree(original, copy, symlinks=True),
        },
        after=read_and_remove,
        writes=True,
        also_cold=False,
    )


def _remove_tree(tree: Tree) -> Work:
    original, doomed = Path(tree.top, tree.branch), tree.scratch / "doomed"
    entries = 1 + sum(1 for _ in original.rglob("*"))
    return Work(
        f"Remove {entries:,} entries",
        entries,
        {"rmtree": lambda: batchdev.rmtree(doomed)},
        {"rmz": _if_installed("rmz", doomed), "shutil.rmtree": lambda: shutil.rmtree(doomed)},
        before=lambda: subprocess.run(["cp", "-r", original, doomed], check=True),
        after=lambda _: doomed.exists(),
        writes=True,
        also_cold=False,
    )


# The names are those of catalog.REAL.
WORKS: dict[str, Callable[[Tree], Work]] = {
    "disk_usage": _disk_usage,
    "find": _find,
    "stat_tree": _stat_tree,
    "stat_files": _stat_files,
    "read_files": _read_files,
    "read_few": _read_few,
    "stream_files": _stream_files,
    "await_reads": _await_reads,
    "await_alone": _await_alone,
    "await_listings": _await_listings,
    "await_slow_mount": _await_slow_mount,
    "serve": _serve,
    "write_files": _write_files,
    "copy_tree": _copy_tree,
    "remove_tree": _remove_tree,
}
