"""Print the bytes that a job needs beyond its results: python memory.py JOB COUNT.

Run it in an empty directory. The items come from a generator.
"""

import os
import re
import sys
from pathlib import Path

import batchdev

NAMES = 1000


def resident(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def size_of(results):
    if isinstance(results, batchdev.Stats):
        return len(results._records)
    # The allocator deals in 16 bytes, and only objects of their own count.
    own = (sys.getsizeof(item) for item in results if isinstance(item, bytes | str))
    return 8 * len(results) + sum(-(-size // 16) * 16 for size in own)


def main(name, count):
    def paths(prefix="file"):
        return (f"{prefix}{number % NAMES}" for number in range(count))

    def unlink():
        for number in range(count):
            os.link("file0", f"doomed{number}")
            yield f"doomed{number}"

    for number in range(NAMES):
        Path(f"file{number}").write_bytes(bytes(100))
        os.symlink(f"file{number}", f"link{number}")
    if name == "large":
        os.truncate("file0", 200_000_000)
    run = {
        "stat": lambda: batchdev.stat_many(paths()),
        "read": lambda: batchdev.read_many(paths()),
        "large": lambda: batchdev.read_many(f"file{n and 1 + n % 999}" for n in range(count)),
        "readlink": lambda: batchdev.readlink_many(paths("link")),
        "write": lambda: batchdev.write_many((path, os.urandom(200)) for path in paths()),
        "unlink": lambda: batchdev.unlink_many(unlink()),
    }[name]
    before = resident("VmRSS")
    results = run()
    print(resident("VmHWM") - before - size_of(results))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
