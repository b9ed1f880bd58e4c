"""Back a directory up. A file that has not changed is a hard link into the last backup."""

import argparse
import os
import sys
from datetime import datetime, timezone
from pathlib import Path

import batchdev


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("backups", type=Path, help="gets a directory for each backup")
    args = parser.parse_args()
    last, partial = max(args.backups.glob("*Z"), default=None), args.backups / "partial"
    new = args.backups / f"{datetime.now(timezone.utc):%Y-%m-%dT%H%M%S.%fZ}"
    try:
        if last and not partial.exists():
            # What can't be linked here is copied by sync, which changes no shared file.
            batchdev.copytree(last, partial, symlinks=True, link=True, onerror=lambda _: None)
        done = batchdev.sync(args.source, partial, delete=True)
        # Only a whole backup gets its name. The next run finishes one that was cut short.
        os.rename(partial, new)
    except OSError as error:
        sys.exit(f"backup: {error}")
    print(f"{new}: {done.copied} copied, {done.unchanged} unchanged")


if __name__ == "__main__":
    main()
