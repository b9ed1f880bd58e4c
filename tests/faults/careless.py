"""Jobs that are right only until a call fails, for the sweep to catch.

python -m tests.faults.careless FUNCTION JOB_WHOSE_FILES_IT_USES
"""

import contextlib
import os
import sys

from .__main__ import main
from .jobs import JOBS, ROTATION, read, write


def short_answer(threads):
    found = []
    for path in "a/0", "a/1":
        with contextlib.suppress(OSError):
            found.append(read(path))
    return found


def leak(threads):
    fd = os.open("a/0", os.O_RDONLY)
    os.fstat(fd)
    os.close(fd)


def rotate_on(threads):
    errors = []
    for pair in ROTATION:
        try:
            os.rename(*pair)
        except OSError as error:
            errors.append(error)
    if errors:
        raise errors[0]


def replace(threads):
    write("dst/private/.tmp", b"secret")
    os.chmod("dst/private/.tmp", 0o600)
    os.rename("dst/private/.tmp", "dst/private/0")


def ignore_close(threads):
    fd = os.open("a/0", os.O_WRONLY | os.O_TRUNC)
    try:
        os.write(fd, b"new")
    finally:
        with contextlib.suppress(OSError):
            os.close(fd)


if __name__ == "__main__":
    run, model = globals()[sys.argv[1]], JOBS[sys.argv[2]]
    JOBS["careless"] = model._replace(run=run, loop=lambda: run(1), targets=(), has_threads=False)
    sys.exit(main("careless"))
