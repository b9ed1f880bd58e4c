"""Check the audit events of jobs and trees. A hook can't be removed, so this is a program.

Run it in an empty directory.
"""

import os
import shutil
import sys
from pathlib import Path

import batchdev

heard = []
forbidden = set()


class ForbiddenError(Exception):
    pass


def hook(event, args):
    path = args[0] if args else None
    if isinstance(path, str | os.PathLike) and os.fspath(path).startswith("top"):
        heard.append((event, os.fspath(path), *args[1:]))
        if heard[-1][:2] in forbidden:
            raise ForbiddenError


def make_tree():
    shutil.rmtree("top", ignore_errors=True)
    os.makedirs("top/below")
    for name in "abc":
        Path("top", name).write_bytes(b"old")


def events(run, event):
    make_tree()
    heard.clear()
    run()
    return [one for one in heard if one[0] == event]


def files():
    return {path.name: path.read_bytes() for path in Path("top").iterdir() if path.is_file()}


def check(event, refused_path, job, reference, compared=slice(None)):
    expected = [one[compared] for one in events(reference, event)]
    found = [one[compared] for one in events(job, event)]
    assert expected
    assert found == expected, (found, expected)

    make_tree()
    forbidden.add((event, refused_path))
    try:
        job()
    except ForbiddenError:
        forbidden.clear()
    assert not forbidden, f"{event} did not stop the job"
    assert files()["b"] == files()["c"] == b"old"


def access_of(run):
    return {flags & os.O_ACCMODE for _, _, _, flags in events(run, "open")}


def main():
    paths = ["top/a", "top/b", "top/c"]
    items = [(path, b"new") for path in paths]
    name_and_path = slice(2)
    sys.addaudithook(hook)

    def read():
        batchdev.read_many(paths)

    def write():
        batchdev.write_many(items)

    def replace():
        batchdev.write_many(iter(items), atomic=True)

    for job in read, write, replace:
        check("open", "top/b", job, lambda: [Path(p).read_bytes() for p in paths], name_and_path)
    assert access_of(read) == {os.O_RDONLY}
    assert access_of(write) == access_of(replace) == {os.O_WRONLY}
    check(
        "os.remove",
        "top/b",
        lambda: batchdev.unlink_many(paths),
        lambda: [os.unlink(path) for path in paths],
    )
    check(
        "os.walk",
        "top",
        lambda: list(batchdev.walk("top")),
        lambda: list(os.walk("top")),
    )
    check("shutil.rmtree", "top", lambda: batchdev.rmtree("top"), lambda: shutil.rmtree("top"))


if __name__ == "__main__":
    main()
