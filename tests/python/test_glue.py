"""A batch reaches the library in one way: cffi runs it, and the glue only converts."""

import subprocess

import pytest

from tests.conftest import CHECKOUT

pytestmark = pytest.mark.host


def symbols(option, *paths):
    command = ["nm", option, "--format=just-symbols", *paths]
    return set(subprocess.check_output(command, cwd=CHECKOUT, text=True).split())


@pytest.mark.parametrize("name", ["operand", "program"])
def test_the_glue_only_fills_and_reads_the_array_of_ops(name):
    used = symbols("--undefined-only", f"build/python/glue/{name}.o")
    of_the_array = symbols("--defined-only", *CHECKOUT.glob("build/lib/objects/batch/*.o"))
    assert {symbol for symbol in used if symbol.startswith(("batchdev_", "bd_"))} <= of_the_array
    assert "PyEval_SaveThread" not in used
    assert "PyErr_Format" in used
