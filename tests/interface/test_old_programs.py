"""Programs that were built against 0.1.0 run on this shared library, without being rebuilt."""

import os
import subprocess

import pytest

from tests.conftest import CHECKOUT

ON_THE_HOST = "library_builder", "library_calls", "library_workers", "map_rows", "trees_walk"
# These also take the paths through the driver, and are quick enough for a guest.
EVERYWHERE = "compat_slots", "jobs_api", "library_rings", "library_runs"
# Of a slow program, only these cases.
CASES = {"trees_walk": ["skipped_directory_is_not_listed", "interrupts_leak_nothing"]}


def run(program, **variables):
    environment = os.environ | {"LD_LIBRARY_PATH": str(CHECKOUT / "build/lib")} | variables
    command = [program, *CASES.get(program.name, [])]
    done = subprocess.run(command, env=environment, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "name", [*EVERYWHERE, *(pytest.param(name, marks=pytest.mark.host) for name in ON_THE_HOST)]
)
def test_the_releases_own_test_passes(name):
    program = CHECKOUT / "build/old-programs/bin" / name
    assert program.exists(), "run `make old-programs`"
    assert f"=> {CHECKOUT}/build/lib/libbatchdev.so.0 " in run(program, LD_TRACE_LOADED_OBJECTS="1")
    run(program, LD_BIND_NOW="1")
