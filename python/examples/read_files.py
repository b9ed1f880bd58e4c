"""Print a checksum of all the regular files in a tree, read by open-read-close chains."""

import argparse
import contextlib
import hashlib
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

import batchdev

BYTES_PER_MAP = 32 << 20


def fail(error: OSError) -> None:
    raise error


def regular_files(top: str) -> list[tuple[str, int]]:
    return sorted(
        (os.path.join(directory, name), size)
        for directory, names, stats in batchdev.walk(top, onerror=fail)
        for name, mode, size in zip(names, stats.st_mode, stats.st_size, strict=True)
        if stat.S_ISREG(mode)
    )


def in_groups(files: list[tuple[str, int]]) -> Iterator[dict[str, int]]:
    group, total = {}, 0
    for path, size in files:
        group[path] = size
        total += size
        if total >= BYTES_PER_MAP:
            yield group
            group, total = {}, 0
    yield group


def read_all(files: list[tuple[str, int]]) -> Iterator[bytes | memoryview]:
    # The chain is written once, and map() runs it for each path and buffer.
    chain = batchdev.Batch()
    fd = chain.open(chain.column(), os.O_RDONLY)
    read = chain.readinto(fd, chain.column())
    chain.close(fd)
    for sizes in in_groups(files):
        # The spare byte shows a file that has grown.
        buffers = [bytearray(size + 1) for size in sizes.values()]
        chain.map(sizes, buffers)
        for path, buffer, length in zip(sizes, buffers, read.results().values, strict=True):
            if length == sizes[path]:
                yield memoryview(buffer)[:length]
            else:
                yield from batchdev.read_many([path])


def print_report(report: batchdev.Report) -> None:
    print(f"backend: {batchdev.backend()}", file=sys.stderr)
    print(f"calls: {report.calls}\ncrossings: {report.crossings}", file=sys.stderr)
    # The driver keeps its own counts, in the fdinfo of the library's descriptor.
    for link in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if os.readlink(link) == "/dev/batch":
                counters = Path("/proc/self/fdinfo", link.name).read_text()
                print(f"fdinfo:\n{counters}", end="", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("top", metavar="DIRECTORY")
    parser.add_argument("-v", action="store_true", help="also say what the calls took")
    args = parser.parse_args()
    checksum = hashlib.sha256()
    with batchdev.Report() as report:
        files = regular_files(args.top)
        for contents in read_all(files):
            checksum.update(contents)
    print(f"{len(files)} files, SHA-256 {checksum.hexdigest()}")
    if args.v:
        print_report(report)


if __name__ == "__main__":
    main()
