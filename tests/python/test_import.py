"""The package loads each part when it is first used."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import batchdev

pytestmark = pytest.mark.host


def test_a_first_job_loads_no_slow_module():
    code = """
import sys
before = set(sys.modules)
import batchdev
assert batchdev.stat_many(["/"])[0].st_ino
print(*set(sys.modules) - before)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    slow = {"asyncio", "collections", "functools", "re", "shutil", "threading", "typing"}
    assert "batchdev" in loaded
    assert not slow & set(loaded)


def test_a_type_checker_sees_the_names_that_exist():
    source = ast.parse(Path(batchdev.__file__).read_text())
    exported = {node.asname for node in ast.walk(source) if isinstance(node, ast.alias)} - {None}
    assert exported == set(batchdev.__all__) <= set(dir(batchdev))
    assert all(getattr(batchdev, name) is not None for name in exported)
    assert not hasattr(batchdev, "stat_few")
