"""A file that takes a directory's place, or the reverse."""

import errno
import os
import subprocess
from functools import partial

import pytest

import batchdev
from tests.copying.support import MIB, mount, resize_tmpfs, snapshot, with_own_mounts

from .support import as_nobody, contents, failures, make

pytestmark = pytest.mark.usefixtures("no_leaks")


def fill_a_disk_with_directories_in_the_way():
    os.mkdir("dst")
    mount("-t", "tmpfs", "-o", "size=1m", "none", "dst")
    make({"src/a": "n" * 2 * MIB, "src/b": "n" * 2 * MIB, "dst/a": None, "dst/b/kept": "old"})
    for delete, number in ((False, errno.ENOTEMPTY), (True, errno.ENOSPC)):
        assert failures(delete=delete) == [("src/a", errno.ENOSPC), ("src/b", number)]
        assert (sorted(os.listdir("dst")), contents("dst")) == (["a", "b"], {"b/kept": "old"})
    resize_tmpfs("dst", "8m")
    assert failures(delete=True) == []
    assert snapshot("dst") == snapshot("src")


def test_a_directory_stays_if_the_file_for_its_place_does_not_fit():
    with_own_mounts(fill_a_disk_with_directories_in_the_way)


@pytest.mark.root
@pytest.mark.parametrize("delete", [False, True])
def test_types_change_where_names_cannot_be_exchanged(fuse, delete):
    mock = fuse("--no-rename-flags")
    make({"src/file": "1", "src/directory/a": "2"})
    make({f"{mock.path}/file": None, f"{mock.path}/directory": "old"})
    assert failures(dst=mock.path, delete=delete) == []
    assert snapshot(str(mock.backing)) == snapshot("src")


def test_a_directory_that_gains_an_entry_as_it_is_replaced_stays():
    make({"src/a": "new", "dst/a/old": ""})

    def onchange(_, path):
        if path == "a/old":
            make({"dst/a/late": "kept"})

    assert failures(delete=True, onchange=onchange) == [("src/a", errno.ENOTEMPTY)]
    assert (os.listdir("dst"), contents("dst")) == (["a"], {"a/late": "kept"})


@pytest.mark.parametrize("threads", [1, 4])
def test_that_comes_before_any_other_deleting(threads):
    make({f"src/{index}/renamed": "1" for index in range(20)})
    make({f"dst/{index}/{name}": "1" for index in range(20) for name in ("old", "renamed/x")})

    def onchange(_, path):
        if path.endswith("/old"):
            assert all(os.path.isfile(f"dst/{index}/renamed") for index in range(20))

    result = batchdev.sync("src", "dst", delete=True, onchange=onchange, threads=threads)
    assert (result.copied, result.deleted) == (20, 60)


@pytest.mark.root
@pytest.mark.usefixtures("in_memory")
def test_a_directory_stays_if_the_file_for_its_place_is_unreadable():
    def check():
        make({"src/a": "", "dst/a/kept": ""})
        os.chmod("src/a", 0)
        assert (
            failures(delete=True, dry_run=True)
            == failures(delete=True)
            == [("src/a", errno.EACCES)]
        )

    as_nobody(check)
    assert contents("dst") == {"a/kept": ""}


@pytest.mark.root
def test_without_an_exchange_a_failure_leaves_the_old_entries(fuse):
    mock = fuse("--no-rename-flags", f"--fail=rename:{errno.ENOSPC}")
    make({"src/a/x": "new", f"{mock.backing}/a": "old"})
    assert failures(dst=mock.path) == [("src/a", errno.ENOSPC)]
    assert (os.listdir(mock.backing), contents(mock.backing)) == (["a"], {"a": "old"})


@pytest.mark.root
def test_and_a_directory_that_cannot_be_removed_gets_its_name_back(fuse):
    mock = fuse("--no-rename-flags", f"--fail=rmdir:{errno.EIO}")
    make({"src/a": "new", f"{mock.backing}/a": None})
    assert failures(dst=mock.path) == [("src/a", errno.EIO)]
    assert [(path.name, path.is_dir()) for path in mock.backing.iterdir()] == [("a", True)]


@pytest.mark.root
@pytest.mark.usefixtures("in_memory")
def test_an_overlay_needs_no_room_for_the_old_file(request):
    make({"src/a/x": "1", "src/b": "2", "lower/a": "o" * 2 * MIB, "lower/b/x": ""})
    make({"small": None, "dst": None})
    mount("-t", "tmpfs", "-o", "size=1m", "none", "small")
    request.addfinalizer(partial(subprocess.run, ["umount", "dst", "small"], check=True))
    make({"small/upper": None, "small/work": None})
    layers = "lowerdir=lower,upperdir=small/upper,workdir=small/work"
    mount("-t", "overlay", "-o", layers, "none", "dst")
    assert failures(delete=True) == []
    assert contents("dst") == contents("src")


@pytest.mark.root
@pytest.mark.usefixtures("in_memory")
def test_a_directory_that_cannot_be_read_goes_only_if_it_is_empty():
    def check():
        make({"src/a": "1", "src/b": "2", "dst/a": None, "dst/b/kept": "3"})
        os.chmod("dst/a", 0)
        os.chmod("dst/b", 0)
        assert failures() == [("src/b", errno.ENOTEMPTY)]

    as_nobody(check)
    assert contents("dst") == {"a": "1", "b/kept": "3"}
