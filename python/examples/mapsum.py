"""Print the sum of each file's bytes.

One batch maps many files, although no size is known when it is built: each mmap takes its length
from the fstat before it.
"""

import argparse
import ctypes
import os
import sys

import batchdev

FILES_PER_BATCH = 256


def print_sums(paths: list[str]) -> bool:
    batch = batchdev.Batch()
    done = batch.label()
    # A FIFO would wait for a writer.
    fd = batch.open(batch.column(), os.O_RDONLY | os.O_NONBLOCK)
    size = batch.load(batch.fstat(fd), "st_size")
    # An empty file can't be mapped.
    batch.jump(size, zero=done)
    address = batch.mmap(fd, size)
    batch.place(done)
    batch.close(fd)
    errors = batch.map(paths, check=False)

    unmapping = batchdev.Batch()
    rows = zip(paths, errors, address.results().values, size.results().values, strict=True)
    for path, error, start, length in rows:
        if error:
            print(f"mapsum: {path}: {os.strerror(error)}", file=sys.stderr)
        elif length:
            mapped = (ctypes.c_ubyte * length).from_address(start)
            print(sum(memoryview(mapped).cast("B")), path, sep="\t")
            unmapping.syscall("munmap", start, length)
        else:
            print(0, path, sep="\t")
    unmapping.run()
    return not any(errors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", metavar="FILE")
    paths = parser.parse_args().paths
    starts = range(0, len(paths), FILES_PER_BATCH)
    summed = [print_sums(paths[start : start + FILES_PER_BATCH]) for start in starts]
    return int(not all(summed))


if __name__ == "__main__":
    sys.exit(main())
