"""Back a directory up. A file that has not changed is a hard link into the last backup."""

import argparse
import os
import shutil
import stat
import sys
from datetime import datetime, timezone

import batchdev


def version(status: os.stat_result | OSError) -> tuple[int, int, int] | None:
    if isinstance(status, OSError):
        return None
    return status.st_mode, status.st_size, status.st_mtime_ns


def fail(error: OSError) -> None:
    raise error


def back_up(source: str, last: str, new: str) -> tuple[int, int]:
    """Return how many files were linked, and how many copied."""
    linked = copied = 0
    directories = []
    for here, names, stats in batchdev.walk(source, onerror=fail):
        below = os.path.relpath(here, source)
        old, there = os.path.join(last, below), os.path.normpath(os.path.join(new, below))
        os.mkdir(there, 0o700)
        directories.append((here, there))
        for name in names:
            if stat.S_ISLNK(stats[name].st_mode):
                shutil.copy2(f"{here}/{name}", f"{there}/{name}", follow_symlinks=False)

        files = [name for name in names if stat.S_ISREG(stats[name].st_mode)]
        paths = [f"{old}/{name}" for name in files]
        olds = batchdev.stat_many(paths, follow_symlinks=False, return_exceptions=True)
        same = [n for n, was in zip(files, olds, strict=True) if version(was) == version(stats[n])]
        links = [(f"{old}/{name}", f"{there}/{name}") for name in same]
        errors = batchdev.link_many(links, return_exceptions=True)
        # One that has too many links already is copied like one that has changed.
        done = {name for name, error in zip(same, errors, strict=True) if not error}
        batchdev.copy_many((f"{here}/{name}", there) for name in files if name not in done)
        linked, copied = linked + len(done), copied + len(files) - len(done)
    for here, there in reversed(directories):
        shutil.copystat(here, there)
    return linked, copied


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("backups", help="gets a directory for each backup, named by its time")
    args = parser.parse_args()
    source, backups = os.path.realpath(args.source), os.path.realpath(args.backups)
    if os.path.commonpath([source, backups]) == source:
        parser.error("the backups can't be inside the source")
    new = f"{backups}/{datetime.now(timezone.utc):%Y-%m-%dT%H%M%S.%fZ}"
    try:
        os.makedirs(backups, exist_ok=True)
        last = max((name for name in os.listdir(backups) if name.endswith("Z")), default="none")
        linked, copied = back_up(source, f"{backups}/{last}", f"{new}.partial")
        # Only a whole backup gets its name.
        os.rename(f"{new}.partial", new)
    except OSError as error:
        sys.exit(f"backup: {error}")
    print(f"{new}: {linked} linked, {copied} copied")


if __name__ == "__main__":
    main()
