"""What the tests of trees and of the examples share."""

import contextlib
import os
import subprocess
from pathlib import Path

import batchdev

NOBODY = 65534


def make(*paths):
    """Make each path: a directory if it ends in a slash, else a file that holds its own name."""
    for path in paths:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        if not path.endswith("/"):
            Path(path).write_bytes(os.fsencode(path))


def make_links(directory, count):
    """A large directory, quickly."""
    make(f"{directory}/0")
    for number in range(1, count):
        os.link(f"{directory}/0", f"{directory}/{number}")


@contextlib.contextmanager
def unprivileged(modes):
    """Give these paths these modes, and have them enforced even if the tests run as root."""
    batchdev.backend()  # opens the device while that is allowed
    user = os.geteuid()
    if user == 0:
        for directory, _, _ in os.walk("."):
            os.chown(directory, NOBODY, NOBODY)
    for path, mode in modes.items():
        os.chmod(path, mode)
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)
        for path in filter(os.path.exists, modes):
            os.chmod(path, 0o755)


def gnu_du(*words):
    """The status and output of `du -s`."""
    result = subprocess.run(["du", "-sk", *words], capture_output=True)
    return result.returncode, result.stdout
