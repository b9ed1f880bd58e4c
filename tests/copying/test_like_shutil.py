"""Code that was written for shutil.copytree() works with ours."""

import inspect
import os
import pickle
import shutil
import threading

import pytest

import batchdev
from tests.trees.support import below, make, make_links

from .support import snapshot

pytestmark = pytest.mark.usefixtures("no_leaks")


def test_the_positional_arguments_are_the_same():
    theirs = list(inspect.signature(shutil.copytree).parameters)
    assert list(inspect.signature(batchdev.copytree).parameters)[: len(theirs)] == theirs


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("kind", [str, os.fsencode])
def test_ignore_is_given_each_whole_directory(kind, threads):
    make(*(f"src/{a}/{b}/file" for a in "abc" for b in "ab"), "src/empty/", "src/\udcfe")
    make_links("src/large", 1500)

    def calls_of(copytree, dst, **options):
        calls = []

        def ignore(directory, names):
            calls.append((os.fspath(directory), sorted(names), threading.get_ident()))
            return [kind("b"), kind("none"), *sorted(names)[10:]]

        copytree(kind("src"), kind(dst), False, ignore, **options)
        return sorted(calls)

    assert calls_of(batchdev.copytree, "ours", threads=threads) == calls_of(
        shutil.copytree, "theirs"
    )
    assert snapshot("ours") == snapshot("theirs")


@pytest.mark.parametrize("threads", [1, 4])
def test_ignore_ends_the_job_by_raising(threads):
    make(*(f"src/{name}/file" for name in "abcd"))
    with pytest.raises(KeyError):
        batchdev.copytree("src", "dst", ignore=lambda path, _: {"src": []}[path], threads=threads)
    assert below("dst") == [f"dst/{name}" for name in "abcd"]


def test_a_destination_within_the_source_must_be_ignored():
    make("src/file")
    batchdev.copytree("src", "src/build/copy", ignore=shutil.ignore_patterns("build"))
    assert below("src/build") == ["src/build/copy", "src/build/copy/file"]
    with pytest.raises(shutil.Error, match="src/again"):
        batchdev.copytree("src", "src/again", ignore=shutil.ignore_patterns("build"))
    assert below("src/again") == ["src/again/again", "src/again/file"]


@pytest.mark.parametrize("symlinks", [False, True])
def test_ignore_dangling_symlinks(symlinks):
    make("src/file")
    for name, target in ("none", "missing"), ("loop", "loop"), ("below", "file/x"):
        os.symlink(target, f"src/{name}")
    os.symlink(os.path.abspath("src/file"), "src/good")
    batchdev.copytree("src", "ours", symlinks, None, shutil.copy2, True)
    shutil.copytree("src", "theirs", symlinks, None, shutil.copy2, True)
    assert snapshot("ours") == snapshot("theirs")


def test_the_error_lists_every_failure():
    make("src/a/file")
    os.symlink("nowhere", "src/a/link")
    os.mkfifo("src/fifo")
    with pytest.raises(shutil.Error) as theirs:
        shutil.copytree("src", "dst")
    shutil.rmtree("dst")
    with pytest.raises(shutil.Error) as ours:
        batchdev.copytree("src", "dst")
    for error in ours.value, pickle.loads(pickle.dumps(ours.value)):
        assert isinstance(error, FileNotFoundError)
        assert (error.filename, error.filename2) == ("src/a/link", "dst/a/link")
        assert [row[:2] for row in error.args[0]] == sorted(row[:2] for row in theirs.value.args[0])
        assert error.args[0][0][2] == str(error)


def test_another_copy_function_is_used():
    make("src/a/file")
    assert batchdev.copytree("src", "dst", copy_function=os.link) == "dst"
    assert os.path.samefile("src/a/file", "dst/a/file")
    with pytest.raises(TypeError, match="copy_function"):
        batchdev.copytree("src", "other", copy_function=os.link, exclude=["a"])
