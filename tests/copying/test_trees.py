"""copytree, against shutil.copytree."""

import errno
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

import batchdev
from tests.c.support import cases
from tests.jobs import trees
from tests.jobs.support import free_descriptors
from tests.trees.support import NOBODY, make, make_links, unprivileged

from .support import (
    decorate,
    entries,
    facts,
    failures_of,
    in_group,
    mount,
    snapshot,
    with_own_mounts,
)

host = pytest.mark.host

test_c = cases.tests_of("copy_api")
test_c_sanitized = host(cases.tests_of("copy_api", sanitized=True))


@pytest.mark.parametrize("symlinks", [False, True])
def test_a_small_tree(no_leaks, symlinks):
    make("src/a/b/file", "src/a/file", "src/c/file", "src/empty/", "src/a/left.o", "src/x.o/file")
    os.symlink("a", "src/directory")
    os.symlink("c/file", "src/file")
    decorate([*entries("src"), "src"])
    made = Path("new/parents/ours")
    assert batchdev.copytree("src/", made, symlinks=symlinks, exclude=["*.o"], threads=2) is made
    shutil.copytree("src", "theirs", symlinks=symlinks, ignore=shutil.ignore_patterns("*.o"))
    assert snapshot(str(made)) == snapshot("theirs")


@host
@trees.seeded(80)
@given(trees.trees, st.booleans(), st.booleans(), st.sampled_from([1, 4]))
def test_generated_trees(tree, symlinks, link, threads):
    with tempfile.TemporaryDirectory(dir=".") as home:
        src, ours, theirs = (f"{home}/{name}" for name in ("src", "ours", "theirs"))
        os.mkdir(src)
        trees.build(src, tree)
        decorate(entries(src))
        failed = failures_of(src, ours, symlinks=symlinks, link=link, threads=threads)
        # shutil follows a cycle until the kernel stops it.
        if any(number == errno.ELOOP for *_, number in failed):
            assert not symlinks
            return
        expected = []
        try:
            shutil.copytree(src, theirs, symlinks=symlinks)
        except shutil.Error as error:
            expected = sorted(source for source, *_ in error.args[0])
        assert [source for source, *_ in failed] == expected
        assert snapshot(ours) == snapshot(theirs)


@host
@pytest.mark.parametrize("threads", [1, 2, 8, "auto"])
def test_read_only_directories_and_their_times(in_memory, threads):
    make(*(f"src/{number}/below/{name}" for number in range(30) for name in "abc"))
    make_links("src/large", 1500)
    make("src/large/directory/file")
    decorate([path for path in entries("src") if os.path.isdir(path)])
    with in_group(NOBODY), unprivileged({"src": 0o555, "src/large": 0o500}):
        batchdev.copytree("src", "dst", threads=threads)
        batchdev.copytree("src", "dst", threads=threads, dirs_exist_ok=True)
        assert snapshot("dst") == snapshot("src")


@host
@pytest.mark.skipif(os.geteuid() != 0, reason="needs directories of another owner")
def test_a_mode_that_shuts_the_owner_out():
    make("src/a/b/c/file", "src/a/d/file", "src/z/file")
    decorate(entries("src"))
    with in_group(NOBODY), unprivileged({}):
        os.seteuid(0)
        for path in "src", "src/a", "src/a/b", "src/z":
            os.chown(path, 1, 1)
            os.chmod(path, 0o055)
        for path in "src/a/b/c/file", "src/a/d/file", "src/z/file":
            os.chmod(path, 0o644)
        os.seteuid(65534)
        batchdev.copytree("src", "dst", threads=3)
    assert snapshot("dst") == snapshot("src")


@host
@pytest.mark.parametrize("dst", ["src", "src/new", "src/a", "src/a/b/c", "alias/new", "a/../src/n"])
def test_a_tree_into_itself(dst):
    make("src/a/file", "a/")
    os.symlink("src/a", "alias")
    before = snapshot("src")
    with pytest.raises(OSError, match="into itself") as raised:
        batchdev.copytree("src", dst, dirs_exist_ok=True)
    error = raised.value
    assert (error.errno, error.filename, error.filename2) == (errno.EINVAL, "src", dst)
    assert snapshot("src") == before


@host
@pytest.mark.parametrize("dst", ["src/build", "src/build/a/b", "src/a/build", "alias/new"])
@pytest.mark.parametrize("made", [[], ["src/build/old"]])
def test_a_tree_into_a_directory_that_is_left_out(dst, made):
    make("src/a/file", "src/a/b/build/", *made)
    os.symlink("src/a/b/build", "alias")
    for _ in range(2):
        batchdev.copytree("src", dst, exclude=["bui*"], dirs_exist_ok=True)
    assert set(snapshot(dst)) - {"/old"} == {"", "/a", "/a/b", "/a/file"}
    for other in "src/a/new", "src/build/../new":
        assert failures_of("src", other, exclude=["bui*"]) == [("src", other, errno.EINVAL)]


@pytest.mark.parametrize("link", [False, True])
def test_links_are_copied_again_as_by_cp(link):
    make("src/file", "src/other", "ours/was_file", "theirs/was_file")
    for name in "same", "changed", "was_file":
        os.symlink("file", f"src/{name}")
    for _ in range(2):
        batchdev.copytree("src", "ours", symlinks=True, dirs_exist_ok=True, link=link)
        subprocess.run(["cp", "-aT", "src", "theirs"], check=True)
        assert snapshot("ours") == snapshot("theirs")
        os.unlink("src/changed")
        os.symlink("other", "src/changed")


def test_a_link_does_not_replace_what_it_leads_to():
    make("src/", "dst/file")
    os.symlink("../dst/file", "src/file")
    failed = failures_of("src", "dst", symlinks=True, dirs_exist_ok=True)
    assert failed == [("src/file", "dst/file", errno.EINVAL)]
    assert Path("dst/file").read_bytes() == b"dst/file"


@pytest.mark.parametrize("link", [False, True])
def test_a_link_to_the_source_becomes_a_file(link):
    make("src/file", "dst/")
    os.symlink("../src/file", "dst/file")
    batchdev.copytree("src", "dst", dirs_exist_ok=True, link=link)
    assert snapshot("dst") == snapshot("src")


@host
def test_links_that_would_never_end():
    make("home/src/a/file")
    for name, target in ("cycle", ".."), ("copy", "../../dst/a"), ("above", "../.."):
        os.symlink(target, f"home/src/a/{name}")
    assert [(path, number) for path, _, number in failures_of("home/src", "home/dst")] == [
        ("home/src/a/above/dst", errno.EINVAL),
        ("home/src/a/above/src", errno.ELOOP),
        ("home/src/a/copy", errno.EINVAL),
        ("home/src/a/cycle", errno.ELOOP),
    ]
    assert facts("home/dst/a/file") == facts("home/src/a/file")


@host
def test_a_copy_onto_its_parent_spares_the_source():
    make("top/src/file", "top/src/src/file")
    before = snapshot("top/src")
    failed = failures_of("top/src", "top", dirs_exist_ok=True)
    assert failed == [("top/src/src", "top/src", errno.EINVAL)]
    assert snapshot("top/src") == before


@host
def test_tops_that_will_not_do():
    make("src/", "file", "there/")
    for src, dst, number in [
        ("missing", "new", errno.ENOENT),
        ("file", "new", errno.ENOTDIR),
        ("src", "there", errno.EEXIST),
        ("src", "file", errno.EEXIST),
        ("src", "file/new", errno.ENOTDIR),
        (b"src", "", errno.ENOENT),
    ]:
        assert failures_of(src, dst) == [(src, dst, number)]
    assert sorted(os.listdir()) == ["file", "src", "there"]


@host
@pytest.mark.parametrize("threads", [1, 4])
def test_a_failure_costs_only_its_entry(threads):
    make(*(f"src/{number}/below/{name}" for number in range(10) for name in "ab"))
    fifos = [f"{number}/below/fifo" for number in range(10)]
    for name in fifos:
        os.mkfifo(f"src/{name}")
    make("src/closed/file", "src/secret")
    with unprivileged({"src/closed": 0, "src/secret": 0}):
        assert failures_of("src", "dst", threads=threads) == [
            *((f"src/{name}", f"dst/{name}", errno.ENXIO) for name in fifos),
            ("src/closed", "dst/closed", errno.EACCES),
            ("src/secret", "dst/secret", errno.EACCES),
        ]
        with pytest.raises(shutil.SpecialFileError) as raised:
            batchdev.copytree(b"src", b"again", threads=threads)
        assert raised.value.filename2 == b"again/0/below/fifo"
        with pytest.raises(ZeroDivisionError):
            batchdev.copytree("src", "stopped", onerror=lambda _: 1 / 0, threads=threads)
    assert len(entries("dst")) == len(entries("again")) == 41


@host
@pytest.mark.parametrize("link", [False, True])
def test_what_is_there_is_never_written_through(link):
    make(*(f"src/{name}" for name in ("hard", "soft", "same", "d/file", "file")))
    make("dst/extra", "dst/file/", "cache/file")
    os.link("cache/file", "dst/hard")
    os.symlink("../cache/file", "dst/soft")
    os.symlink("../cache", "dst/d")
    os.link("src/same", "dst/same")
    before = snapshot("cache"), snapshot("src")
    failed = failures_of("src", "dst", dirs_exist_ok=True, link=link)
    expected = [("src/d", errno.EEXIST), ("src/file", errno.EISDIR), ("src/same", errno.EINVAL)]
    assert [(path, number) for path, _, number in failed] == expected[: 2 if link else 3]
    assert (snapshot("cache"), snapshot("src")) == before
    assert sorted(os.listdir("dst")) == ["d", "extra", "file", "hard", "same", "soft"]
    for name in "hard", "soft":
        assert facts(f"dst/{name}") == facts(f"src/{name}")
        assert os.path.samefile(f"dst/{name}", f"src/{name}") == link


def cross_file_systems():
    make("disk/", "src/a/file", "src/a/mounted/", "dst/a/")
    mount("-t", "tmpfs", "none", "disk")
    batchdev.copytree("src", "disk/copy", link=True)
    assert snapshot("disk/copy") == snapshot("src")
    mount("--bind", "dst/a", "src/a/mounted")
    failed = failures_of("src", "dst", dirs_exist_ok=True)
    assert failed == [("src/a/mounted", "dst/a/mounted", errno.EINVAL)]


@host
def test_across_mounts():
    with_own_mounts(cross_file_systems)


@host
@pytest.mark.parametrize("spare", [7, 30])
def test_depth_is_no_limit(in_memory, spare):
    home = os.open(".", os.O_RDONLY)
    for name in ["src", *["deeper"] * 700]:
        os.mkdir(name)
        os.chdir(name)
        make("a/file", "z")
    os.chdir(home)
    os.close(home)
    batchdev.backend()
    with free_descriptors(spare):
        batchdev.copytree("src", "dst", threads=2)

    def listing(top):
        return sorted(
            subprocess.check_output(["find", top, "-printf", r"%d %f %m %T@\n"]).split(b"\n")[1:]
        )

    assert listing("dst") == listing("src")
    batchdev.rmtree("src")
    batchdev.rmtree("dst")
