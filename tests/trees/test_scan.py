"""scan() against os.scandir() and os.walk()."""

import errno
import fnmatch
import os
import socket
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

import batchdev
from tests.jobs.trees import build, seeded, trees
from tests.trees.support import below, make, make_links, opens_in, unprivileged
from tests.trees.test_walk import describe

pytestmark = pytest.mark.usefixtures("no_leaks")


def paths(top, **options):
    return sorted(entry.path for entry in batchdev.scan(top, **options))


def answers(entry):
    """All that can be asked of an entry."""
    found = [entry.name, entry.path, os.fspath(entry), entry.inode(), entry.is_symlink()]
    for follows in False, True:
        for method in entry.is_dir, entry.is_file, entry.stat:
            try:
                answer = method(follow_symlinks=follows)
            except OSError as error:
                answer = error.errno, error.filename
            found.append(describe(answer) if isinstance(answer, os.stat_result) else answer)
    return found


def reference(top, include=None, exclude=None, max_depth=None):
    def matches(name, patterns):
        return any(fnmatch.fnmatchcase(os.fsdecode(name), pattern) for pattern in patterns)

    for entry in list(os.scandir(top)) if max_depth != 0 else []:
        if matches(entry.name, exclude or []):
            continue
        if include is None or matches(entry.name, include):
            yield entry
        if entry.is_dir(follow_symlinks=False):
            yield from reference(entry.path, include, exclude, max_depth and max_depth - 1)


patterns = st.none() | st.lists(st.sampled_from(["a", "[bc]", "*e", ".*", "n*n", "*"]), max_size=2)
filters = st.just({}) | st.fixed_dictionaries(
    {"include": patterns, "exclude": patterns, "max_depth": st.none() | st.integers(0, 3)}
)


@seeded(50)
@given(trees, filters, st.booleans(), st.sampled_from([1, 2, 5, "auto"]))
def test_generated_trees(tree, wanted, stat, threads):
    top = tempfile.mkdtemp(dir=".")
    build(top, tree)
    for argument in Path(top), os.fsencode(top) + b"/":
        entries = batchdev.scan(argument, stat=stat, threads=threads, **wanted)
        assert sorted(map(answers, entries)) == sorted(map(answers, reference(argument, **wanted)))


@pytest.mark.parametrize("stat", [False, True])
def test_entries_are_like_those_of_scandir(stat):
    make("top/\udcfe/new\nline", "top/file")
    os.mkfifo("top/fifo")
    for name, target in ("f", "file"), ("d", "\udcfe"), ("broken", "none"), ("loop", "loop"):
        os.symlink(target, f"top/{name}")
    os.symlink("top", "link")
    entries = list(batchdev.scan("link", stat=stat))
    assert sorted(map(answers, entries)) == sorted(map(answers, reference("link")))
    assert {name for name in dir(os.DirEntry) if name[0] != "_"} <= set(dir(entries[0]))


def test_a_star_matches_what_is_not_text():
    make("top/\udcfe.c", "top/\udcfe.h")
    assert paths("top", include=["*.c"]) == ["top/\udcfe.c"]


def test_glibc_takes_what_is_not_text_byte_by_byte():
    make("top/\udcfe.c", "top/ab.c")
    for pattern in "?.c", "[!a-z].?", b"\xfe*":
        assert paths("top", include=[pattern]) == ["top/\udcfe.c"]


def test_patterns():
    make(*(f"top/{name}" for name in ["a.c", "A.C", ".c", "a.cc", "*", "[", "b]"]))
    for pattern, names in {
        "*.c": [".c", "a.c"],
        "?.c": ["a.c"],
        "[!a-z].?": ["A.C"],
        "\\*": ["*"],
        "[[]": ["["],
        "*]": ["b]"],
        "a": [],
        "": [],
    }.items():
        assert paths("top", include=[pattern]) == [f"top/{name}" for name in names]
        assert len(paths("top", exclude=iter([pattern]))) == 7 - len(names)


def test_types():
    make("top/directory/", "top/file")
    os.symlink("file", "top/symlink")
    os.mkfifo("top/fifo")
    with socket.socket(socket.AF_UNIX) as made:
        made.bind("top/socket")
    for word, letter in zip(
        ["file", "directory", "symlink", "fifo", "socket"], "fdlps", strict=True
    ):
        assert paths("top", types=[word]) == paths("top", types=[letter]) == [f"top/{word}"]
    assert paths("top", types={"f", "l"}, stat=True) == ["top/file", "top/symlink"]
    assert paths("top", types=[]) == paths("top", types=["block", "char"]) == []
    assert "/dev/null" in paths("/dev", types=["char"], max_depth=1)


@pytest.mark.parametrize("options", [{"exclude": ["b"]}, {"max_depth": 1}])
def test_what_is_not_entered_is_never_opened(options):
    make("top/a/file", "top/b/file")
    with opens_in("top") as opened:
        paths("top", **options)
    assert opened == ({"a"} if "exclude" in options else set())


def test_nothing_is_statted_unless_asked():
    make("top/unsearchable/file")
    plain, statted = [], []
    with unprivileged({"top/unsearchable": 0o444}):
        (entry,) = batchdev.scan("top", types=["file"], onerror=plain.append)
        assert entry.is_file()
        assert paths("top", stat=True, onerror=statted.append) == ["top/unsearchable"]
    assert plain == []
    assert [(error.errno, error.filename) for error in statted] == [(errno.EACCES, entry.path)]


def test_a_stat_is_kept():
    make("top/file")
    (early,), (late,) = batchdev.scan("top", stat=True), batchdev.scan("top")
    os.truncate("top/file", 1)
    assert late.stat().st_size == 1
    os.unlink("top/file")
    assert (early.stat().st_size, late.stat().st_size) == (len("top/file"), 1)


@pytest.mark.parametrize("threads", [1, 4])
def test_a_directory_that_cannot_be_read(threads):
    make(*(f"top/{name}/locked/file" for name in "abcd"))
    locked = [f"top/{name}/locked" for name in "abcd"]
    errors = []
    with unprivileged(dict.fromkeys(locked, 0)):
        assert paths(b"top", threads=threads, onerror=errors.append) == below(b"top")
        with pytest.raises(ZeroDivisionError):
            paths("top", threads=threads, onerror=lambda error: 1 / 0)
    assert {type(error) for error in errors} == {PermissionError}
    assert sorted(error.filename for error in errors) == list(map(os.fsencode, locked))


@pytest.mark.parametrize("top", ["none", "file", "", b"file/below"])
def test_a_top_that_cannot_be_read(top):
    make("file")
    with pytest.raises(OSError) as expected:
        os.scandir(top)
    with pytest.raises(OSError) as raised:
        paths(top)
    errors = []
    assert paths(top, onerror=errors.append) == []
    assert list(map(str, errors)) == [str(raised.value)] == [str(expected.value)]


def test_bad_arguments():
    for error, options in [
        (TypeError, {"include": "*.c"}),
        (TypeError, {"exclude": [1]}),
        (TypeError, {"max_depth": 1.5}),
        (TypeError, {"onerror": 1}),
        (ValueError, {"include": ["[a"]}),
        (ValueError, {"include": ["[a"], "max_depth": 0}),
        (ValueError, {"exclude": ["a\0"]}),
        (ValueError, {"types": ["folder"]}),
        (ValueError, {"max_depth": -1}),
        (ValueError, {"threads": 0}),
    ]:
        with pytest.raises(error):
            batchdev.scan(".", **options)
    with pytest.raises(ValueError, match="null"):
        batchdev.scan("a\0")
    assert paths(".", max_depth=1 << 70) == []


def test_closing():
    make("top/a/file", "top/b/file")
    with batchdev.scan("top") as entries:
        assert iter(entries) is entries
        entry = next(entries)
    entries.close()
    assert list(entries) == []
    assert entry.path in below("top")
    unstarted = batchdev.scan("top")
    unstarted.close()
    assert list(unstarted) == []


@pytest.mark.host
def test_a_large_directory():
    make_links("top", 5000)
    make("top/first/file", "top/second/file")
    for stat in False, True:
        assert paths("top", stat=stat, threads=3) == below("top")


@pytest.mark.host
def test_one_file_system():
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        options = {"include": ["shm", os.path.basename(file.name)], "max_depth": 2}
        assert paths("/dev", **options) == ["/dev/shm", file.name]
        assert paths("/dev", one_file_system=True, **options) == ["/dev/shm"]
