"""A few seconds of what `make fuzz` does."""

import subprocess

import pytest


@pytest.mark.driver
def test_a_short_run_is_clean_and_reaches_every_state(c_program):
    run = subprocess.run(
        [c_program("fuzz_driver"), "3", "1"], capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "as user 0," not in run.stdout
    assert run.stdout.endswith("clean, and every state and errno was reached\n")
