"""The example of an incremental backup."""

import os
from pathlib import Path

import pytest

from tests.copying.support import decorate, entries, snapshot
from tests.trees.support import make

pytestmark = pytest.mark.host


def test_only_what_changed_is_copied(run_python):
    make("home/a/same", "home/a/changes", "home/goes", "home/empty/")
    os.symlink("nowhere", "home/link")
    decorate(["home/empty", "home/a", "home/a/same"])
    before = snapshot("home")
    assert run_python("backup", "home", "backups")[1].endswith(b": 7 copied, 0 unchanged\n")
    Path("home/a/changes").write_text("anew")
    os.rename("home/goes", "home/comes")
    assert run_python("backup", "home", "backups")[1].endswith(b": 2 copied, 4 unchanged\n")
    first, second = sorted(map(str, Path("backups").iterdir()))
    assert (snapshot(first), snapshot(second)) == (before, snapshot("home"))
    assert os.path.samefile(f"{first}/a/same", f"{second}/a/same")


def test_a_source_that_will_not_do(run_python):
    make("home/file")
    assert "inside the other" in run_python("backup", "home", "home/backups")[0]
    assert "No such file" in run_python("backup", "missing", "backups")[0]
    assert entries(".") == ["./home", "./home/file"]
