"""List what was added (A), modified (M) or deleted (D) in a repository since the last run."""

import argparse
import hashlib
import json
import os
import sys
from pathlib import Path

import batchdev

Versions = dict[str, list[int]]


def fail(error: OSError) -> None:
    raise error


def versions(top: str) -> Versions:
    """The change time shows even an edit that kept the size and put the modification time back."""
    found = batchdev.scan(top, gitignore=True, types=["file", "symlink"], stat=True, onerror=fail)
    paths, stats = found.columns()
    start = len(os.path.join(top, ""))
    rows = zip(paths, stats.st_ino, stats.st_size, stats.st_ctime_ns, strict=True)
    return {path[start:]: version for path, *version in rows}


def report(old: Versions, new: Versions) -> None:
    changed = (path for path in old.keys() | new.keys() if old.get(path) != new.get(path))
    for path in sorted(changed):
        letter = "A" if path not in old else "M" if path in new else "D"
        print(letter, path if path.isprintable() else repr(path))
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", nargs="?", default=".")
    top = os.path.realpath(parser.parse_args().directory)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "batchdev-changed")
    state = cache / hashlib.sha256(os.fsencode(top)).hexdigest()
    try:
        new = versions(top)
        report(json.loads(state.read_text()) if state.exists() else {}, new)
        cache.mkdir(parents=True, exist_ok=True)
        batchdev.write_many([(state, json.dumps(new).encode())], atomic=True)
    except OSError as error:
        sys.exit(f"changed: {error}")


if __name__ == "__main__":
    main()
