"""Measure how far jobs raise peak memory, each in a new process with few descriptors."""

import argparse
import gc
import json
import multiprocessing
import os
import resource
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

import batchdev

from ..catalog import FILE_BYTES, MEMORY_JOBS, MEMORY_THREADS
from .cases import files_in, make_tree

_DESCRIPTORS = 64

# What a job returned, and how many items that shows it to have done.
Outcome = tuple[object, Callable[[], int]]


def _status_bytes(label: str) -> int:
    text = Path("/proc/self/status").read_text()
    return 1024 * int(text.split(label)[1].split()[0])


def _run(job: str, paths: Iterator[str], items: int, large_tree: str) -> Outcome:
    if job == "stat_many":
        stats = batchdev.stat_many(paths)
        return stats, lambda: sum(stats.st_size) // FILE_BYTES
    if job == "read_many":
        contents = batchdev.read_many(paths)
        return contents, lambda: sum(map(len, contents)) // FILE_BYTES
    if job == "write_many":
        data = bytes(FILE_BYTES)
        sizes = batchdev.write_many((path, data) for path in paths)
        return sizes, lambda: sum(sizes) // FILE_BYTES
    if job == "walk":
        found = sum(len(names) for top, names, _ in batchdev.walk(large_tree) if top != large_tree)
        return None, lambda: found
    if job == "scan":
        with batchdev.scan(large_tree, stat=True, threads=MEMORY_THREADS) as entries:
            found = sum(entry.is_file() for entry in entries)
        return None, lambda: found
    if job == "tree_size":
        size = batchdev.tree_size(large_tree, threads=MEMORY_THREADS)
        return None, lambda: size.files
    batchdev.rmtree(large_tree)
    return None, lambda: 0 if os.path.exists(large_tree) else items


def _measure(job: str, few_paths: Iterable[str], items: int, large_tree: str) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (_DESCRIPTORS, _DESCRIPTORS))
    # This resets the peak.
    Path("/proc/self/clear_refs").write_text("5")
    before = _status_bytes("VmRSS:")
    returned, done = _run(job, islice(cycle(few_paths), items), items, large_tree)
    peak = _status_bytes("VmHWM:") - before
    row = {
        "workload": job,
        "contender": "batchdev",
        "n": items,
        "peak_bytes": peak,
        "returned_bytes": _size_of(returned),
        "answers": [str(done())],
        "expected": str(items),
    }
    print(json.dumps(row), flush=True)


def _size_of(returned: object) -> int:
    """Return what a result holds, counting each object once and in the allocator's steps."""
    seen, pending, total = set(), [returned], 0
    while pending:
        held = pending.pop()
        if id(held) not in seen and not isinstance(held, type):
            seen.add(id(held))
            size = len(held) if isinstance(held, bytearray) else sys.getsizeof(held)
            total += -(-size // 16) * 16
            pending += gc.get_referents(held)
    return total


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--items", type=int, required=True)
    arguments = parser.parse_args()
    work, items = arguments.work, arguments.items

    paths = files_in(str(work / "tree"))
    # A small tmpfs has too few inodes for the large tree.
    has_room = os.statvfs(work).f_favail > 1.1 * items
    large_tree = make_tree(work, "large", items, size=0) if has_room else ""
    for job in MEMORY_JOBS:
        if not job.endswith("_many") and not has_room:
            print(json.dumps({"workload": job, "contender": "batchdev", "absent": "no room"}))
            continue
        child = multiprocessing.get_context("spawn").Process(
            target=_measure, args=(job, paths, items, large_tree)
        )
        child.start()
        child.join()
        if child.exitcode:
            sys.exit(f"{job} failed on {items} items")


if __name__ == "__main__":
    main()
