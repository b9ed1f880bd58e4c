"""The example that lists what changed in a repository."""

import os
from pathlib import Path

import pytest

from tests.trees.support import make

pytestmark = pytest.mark.host


def test_each_change_is_listed_once(run_python, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("cache"))
    make("top/a/same", "top/changes", "top/goes", "top/built.o")
    Path("top/.gitignore").write_text("*.o\n")
    assert run_python("changed", "top")[1] == b"A .gitignore\nA a/same\nA changes\nA goes\n"
    Path("top/changes").write_text("anew")
    Path("top/built.o").write_text("anew")
    os.rename("top/goes", "top/new\nline")
    assert run_python("changed", "top")[1] == b"M changes\nD goes\nA 'new\\nline'\n"
    assert run_python("changed", "top")[1] == b""
    assert "No such file" in run_python("changed", "missing")[0]
