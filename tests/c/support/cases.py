"""Turn the cases of C programs (see check.h) into tests, with one process for each program.

test_signals = cases.tests_of("safety_signals")
"""

import atexit
import platform
import re
import subprocess
from pathlib import Path

import pytest

SOURCES = Path(__file__).resolve().parents[1]
_CASE = re.compile(r"^CASE\((\w+),([^)]*)\)", re.MULTILINE)
_RUN_ON_HOST = {"ONCE", "ON_EMULATOR", "ON_BACKENDS", "ON_EMULATOR_WORKER", "ON_WORKERS"}


def _marks(variants):
    if variants == {"ONCE_ON_DEBUG_KERNEL"}:
        return [pytest.mark.driver, pytest.mark.debug_kernel]
    return [] if variants & _RUN_ON_HOST else [pytest.mark.driver]


class _Runner:
    """A program that waits for names. Only the latest is kept."""

    latest = None

    def __init__(self, program):
        self.program = program
        self.idle = True
        self.process = subprocess.Popen(
            [program, "-"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        atexit.register(self.close)

    @classmethod
    def of(cls, program):
        if cls.latest and (cls.latest.program != program or not cls.latest.idle):
            cls.latest.close()
            cls.latest = None
        cls.latest = cls.latest or cls(program)
        return cls.latest

    def close(self):
        with self.process:
            self.process.kill()

    def run(self, case):
        self.idle = False
        print(case, file=self.process.stdin, flush=True)
        output = []
        for line in self.process.stdout:
            if line in ("== passed\n", "== failed\n"):
                self.idle = True
                return line == "== passed\n", "".join(output)
            output.append(line)
        return False, "".join(output) + "the runner died"


def tests_of(program, *, sanitized=False):
    """Return a test function with one test for each case of the program SUBJECT_NAME."""
    # From the source, so that collecting starts no process.
    found = _CASE.findall((SOURCES / f"{program.replace('_', '/', 1)}.c").read_text())
    assert found, f"{program} has no cases"
    if platform.machine() == "aarch64":
        found = [(name, on) for name, on in found if "NOT_ON_ARM64" not in on]
    cases = [pytest.param(name, marks=_marks(set(re.findall(r"\w+", on)))) for name, on in found]

    @pytest.mark.parametrize("case", cases)
    def test(case, c_program):
        passed, output = _Runner.of(c_program(program, sanitized=sanitized)).run(case)
        if not passed:
            pytest.fail(output, pytrace=False)
        print(output)

    return test
