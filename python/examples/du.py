"""Print what `du -s` prints, from the columns that walk() yields."""

import argparse
import os
import stat
import sys

import batchdev


class DiskUsage:
    def __init__(self, apparent: bool, one_file_system: bool) -> None:
        self.apparent = apparent
        self.one_file_system = one_file_system
        self.counted: set[tuple[int, int]] = set()
        self.failed = False

    def complain(self, error: OSError) -> None:
        print(f"du: {error.filename}: {error.strerror}", file=sys.stderr)
        self.failed = True

    def count(self, stats: batchdev.Stats[object], device: int) -> tuple[int, set[int]]:
        """The bytes of the files that are new, and the places of those that are not."""
        sizes, unit = (stats.st_size, 1) if self.apparent else (stats.st_blocks, 512)
        left_out = set()
        for place, file in enumerate(zip(stats.st_dev, stats.st_ino, strict=True)):
            if file in self.counted or (self.one_file_system and file[0] != device):
                left_out.add(place)
            self.counted.add(file)
        return unit * (sum(sizes) - sum(sizes[place] for place in left_out)), left_out

    def measure(self, path: str) -> int | None:
        """The bytes under path, or None if it was counted before."""
        top = batchdev.stat_many([path], follow_symlinks=False)
        device = top.st_dev[0]
        total, repeated = self.count(top, device)
        if repeated:
            return None
        if stat.S_ISDIR(top.st_mode[0]):
            for _, names, stats in batchdev.walk(path, onerror=self.complain):
                size, left_out = self.count(stats, device)
                total += size
                names[:] = [name for place, name in enumerate(names) if place not in left_out]
        return total


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", default=["."], metavar="PATH")
    parser.add_argument("-b", action="store_true", help="apparent sizes, in bytes")
    parser.add_argument("-x", action="store_true", help="leave out other file systems")
    args = parser.parse_args()
    usage = DiskUsage(args.b, args.x)
    for path in args.paths:
        try:
            total = usage.measure(path)
        except batchdev.BackendError:
            raise
        except OSError as error:
            usage.complain(error)
            continue
        if total is not None:
            size = total if args.b else (total + 1023) // 1024
            sys.stdout.buffer.write(b"%d\t%b\n" % (size, os.fsencode(path)))
    return int(usage.failed)


if __name__ == "__main__":
    sys.exit(main())
