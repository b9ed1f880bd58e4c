"""git as the judge of what is ignored."""

import os
import subprocess

import batchdev
from tests.trees.support import make


def git(directory, *words):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    return subprocess.check_output(["git", *identity, *words], cwd=directory)


def write(path, text):
    make(path)
    with open(path, "wb") as file:
        file.write(os.fsencode(text))


def init(path):
    """The least that git takes for a repository, made without running it."""
    make(f"{path}/.git/objects/", f"{path}/.git/refs/")
    write(f"{path}/.git/HEAD", "ref: refs/heads/main\n")


def by_git(top):
    """git gives a nested repository as one entry, so it is asked again in there."""
    found = []
    output = git(top, "ls-files", "-z", "--others", "--exclude-standard")
    for path in os.fsdecode(output).split("\0")[:-1]:
        found += [path + each for each in by_git(f"{top}/{path}")] if path[-1] == "/" else [path]
    return sorted(found)


def by_scan(top, **options):
    found = batchdev.scan(top, gitignore=True, types=["file", "symlink"], **options).paths()
    return sorted(path.removeprefix(f"{top}/") for path in found)


def agreed(top):
    found = by_scan(top)
    assert found == by_git(top)
    return found
