"""Find each command in $PATH, with one batch that ends at the first executable regular file."""

import argparse
import os
import stat
import sys

import batchdev


def which(command: str) -> str | None:
    directories = [""] if "/" in command else os.get_exec_path()
    batch = batchdev.Batch()
    verdicts = []
    for directory in directories:
        path = os.path.join(directory, command)
        try_next = batch.label()
        batch.jump(batch.access(path, os.X_OK), failed=try_next)
        status = batch.stat(path)
        batch.jump(status, failed=try_next)
        kind = batch.and_(batch.load(status, "st_mode"), 0o170000)
        verdict = batch.sub(kind, stat.S_IFREG)
        batch.jump(verdict, zero=batchdev.END)
        batch.place(try_next)
        verdicts.append((path, verdict))
    batch.run()
    return next((path for path, verdict in verdicts if verdict.ran and not verdict.result()), None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="+", metavar="COMMAND")
    found = [which(command) for command in parser.parse_args().commands]
    for path in filter(None, found):
        print(path)
    return int(None in found)


if __name__ == "__main__":
    sys.exit(main())
