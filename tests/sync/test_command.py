"""batchdev sync"""

import os
import pty
import shutil
import subprocess

import pytest

from tests.copying.support import entries

from .support import PROGRAM, contents, make


def sync(*words, **keywords):
    keywords = {"stderr": subprocess.PIPE} | keywords
    run = subprocess.run(
        [PROGRAM, "sync", *words], stdout=subprocess.PIPE, text=True, check=False, **keywords
    )
    return run.returncode, run.stdout, run.stderr


@pytest.mark.parametrize("dst", ["dst", "dst/"])
@pytest.mark.parametrize("src", ["src", "src/", "src/.", "./src//", "src/sub", "link/"])
def test_a_final_slash_is_read_as_by_rsync(src, dst):
    make({"src/sub/a": "1", "dst/other": "2", "dst/src/extra": "3", "dst/src/kept": "4"})
    os.symlink("src", "link")
    shutil.copytree("dst", "theirs")
    words = "--delete", "--exclude=/src/kept", src
    subprocess.run(["rsync", "-a", *words, "theirs"], check=True)
    assert sync(*words, dst) == (0, "", "")
    assert contents("dst") == contents("theirs")


@pytest.mark.parametrize("pattern", ["cache/db", "*/keep", "/*/keep"])
def test_a_pattern_protects_what_it_would_in_rsync(pattern):
    make({"src/a": "", "dst/src/x/cache/db": "", "dst/src/keep/k": ""})
    shutil.copytree("dst", "theirs")
    words = "--delete", f"--exclude={pattern}", "src"
    subprocess.run(["rsync", "-a", *words, "theirs"], check=True)
    assert sync(*words, "dst")[0] == 0
    assert contents("dst").keys() >= contents("theirs").keys() > {"src/a"}


def test_the_name_in_the_destination_is_not_followed():
    make({"src/a": "1", "outside/b": "2", "dst": None})
    os.symlink("../outside", "dst/src")
    os.symlink("src", "link")
    assert sync("--delete", "src", "dst")[0] == sync("link", "dst")[0] == 1
    assert contents(".") == {"src/a": "1", "outside/b": "2"}


@pytest.mark.parametrize("option", ["-n", "-v"])
def test_changes_are_listed_with_names_quoted(option):
    make({"src/\x1b[2J\n'": "", "dst/old": ""})
    os.utime("src", ns=(0, 0))
    listed = "copy   '\\x1b[2J\\x0a\\x27'\nupdate '.'\ndelete 'old'\n"
    assert sync(option, "--delete", "src/", "dst") == (0, listed, "")
    assert (entries("dst") == ["dst/old"]) == (option == "-n")


def test_each_failure_is_named_and_the_rest_is_done():
    make({"src/a": "", "src/b\a": "", "src/c": "1", "dst/a/x": "", "dst/b\a/x": ""})
    status, _, errors = sync("src/", "dst")
    assert status == 1
    assert sorted(errors.splitlines()) == [
        f"batchdev sync: 'src/{name}': A directory with entries is in the way"
        for name in ("a", "b\\x07")
    ]
    assert contents("dst")["c"] == "1"


def test_an_empty_source_must_be_meant():
    make({"src": None, "dst/a": ""})
    status, _, errors = sync("--delete", "src/", "dst")
    assert (status, "--allow-empty" in errors, entries("dst")) == (1, True, ["dst/a"])
    assert sync("--delete", "--allow-empty", "src/", "dst")[0] == 0
    assert entries("dst") == []


def test_the_other_options():
    make({"src/.gitignore": "b\n", "src/a": "1", "src/b": "", "src/c": "", "dst/a": "2"})
    os.mkdir("src/.git")
    assert sync("-cx", "--gitignore", "--exclude=c", "src/", "dst")[0] == 0
    assert contents("dst") == {".gitignore": "b\n", "a": "1"}


@pytest.mark.parametrize(
    "words", [["a"], ["a", "b", "c"], ["", "b"], ["-z", "a", "b"], ["--exclude=[", "a", "b"]]
)
def test_bad_usage(words):
    assert sync(*words)[:2] == (2, "")


@pytest.mark.root
def test_progress_shows_on_a_terminal_and_is_erased(fuse):
    mock = fuse("--delay=open:100000")
    make({f"{mock.backing}/{index}": "" for index in range(4)})
    near, far = pty.openpty()
    with open(near, "rb", 0) as screen, open(far, "wb", 0) as terminal:
        assert sync(f"{mock.path}/", "dst", stderr=terminal)[0] == 0
        terminal.write(b"$")
        shown = b""
        while not shown.endswith(b"$"):
            shown += screen.read(4096)
    assert b" entries, 0 MiB copied" in shown
    assert shown.endswith(b"\r\x1b[K$")
