import runpy
import subprocess
import sys

import pytest

from tests.conftest import CHECKOUT
from tests.trees.conftest import _in_empty_directory, no_leaks  # noqa: F401


@pytest.fixture
def run_python(no_leaks, capfdbinary, monkeypatch):  # noqa: F811
    """Runs a Python example in this process, as a guest is slow to start another."""

    def run(name, *words):
        script = str(CHECKOUT / "python/examples" / f"{name}.py")
        monkeypatch.setattr(sys, "argv", [script, *words])
        status = 0
        try:
            runpy.run_path(script, run_name="__main__")
        except SystemExit as stop:
            status = stop.code
        return status, capfdbinary.readouterr().out

    return run


@pytest.fixture(params=["c", "python"])
def run(request, backend):
    """run(name, *words) gives the status and output of an example, in each language."""

    def run_c(name, *words):
        result = subprocess.run(
            [CHECKOUT / "build/examples" / name, *words], stdout=subprocess.PIPE
        )
        return result.returncode, result.stdout

    return run_c if request.param == "c" else request.getfixturevalue("run_python")
