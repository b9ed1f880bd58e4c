"""The `batchdev` command, with a standard stream closed or full."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import CHECKOUT

pytestmark = pytest.mark.host
COMMAND = Path(sys.executable).with_name("batchdev")
REDIRECTIONS = [">&-", ">/dev/full", "2>&-", "2>/dev/full", "<&-", "<&- >&- 2>&-"]
REASONS = {">&-": "Bad file descriptor", ">/dev/full": "No space left on device"}


def run(*command, redirection="", cwd=None):
    words = ["sh", "-c", f'exec "$@" {redirection}', "sh", *command]
    return subprocess.run(words, capture_output=True, text=True, cwd=cwd)


def test_help_and_a_version():
    assert run(COMMAND, "--version").stdout == f"batchdev {(CHECKOUT / 'VERSION').read_text()}"
    assert {"du", "doctor"} <= set(run(COMMAND, "--help").stdout.split())
    assert (run(COMMAND).returncode, run(COMMAND, "frobnicate").returncode) == (2, 2)


@pytest.mark.parametrize("redirection", REDIRECTIONS)
@pytest.mark.parametrize("paths", [["a"], ["missing"], ["missing", "a", "gone", "b"]])
def test_du_does_as_gnu_du(tmp_path, paths, redirection):
    for name in "ab":
        (tmp_path / name).write_text(name)
    ours = run(COMMAND, "du", *paths, redirection=redirection, cwd=tmp_path)
    gnu = run("env", "LC_ALL=C", "du", "-sk", *paths, redirection=redirection, cwd=tmp_path)
    assert (ours.returncode, ours.stdout) == (gnu.returncode, gnu.stdout)
    for complaint in ("missing", "gone", "write error", "\n"):
        assert ours.stderr.count(complaint) == gnu.stderr.count(complaint), ours.stderr


@pytest.mark.parametrize("redirection", REASONS)
@pytest.mark.parametrize("words", ["--help", "--version", "du --help", "doctor", "doctor --json"])
def test_output_that_is_lost_is_a_failure(words, redirection):
    done = run(COMMAND, *words.split(), redirection=redirection)
    assert (done.returncode, done.stderr) == (1, f"batchdev: write error: {REASONS[redirection]}\n")


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_complaints_that_are_lost_change_nothing_else(redirection):
    for words in (["--help"], ["frobnicate"], ["BATCHDEV_BACKEND=fast", "du"]):
        command = ["env", *words[:-1], COMMAND, words[-1]]
        done, plain = run(*command, redirection=redirection), run(*command)
        assert (done.returncode, done.stdout) == (plain.returncode, plain.stdout)
