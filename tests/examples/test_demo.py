"""The script behind `make demo` passes only on right answers and a driver that did the work."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import CHECKOUT
from tests.trees.support import make
from tools import demo


def run_demo(*words):
    make("top/a/file", "top/b")
    command = [sys.executable, CHECKOUT / "tools/demo.py", *words, "top"]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.host
def test_on_the_emulator(backend):
    result = run_demo()
    assert result.returncode == 0
    assert result.stdout.count("the answers match") == 2
    assert run_demo("--driver").returncode == 1


@pytest.mark.host
def test_fails_if_an_answer_differs(monkeypatch):
    Path("du").write_text("#!/bin/sh\necho 1 top\n")
    os.chmod("du", 0o755)
    monkeypatch.setenv("PATH", os.getcwd())
    result = run_demo()
    assert result.returncode == 1
    assert "the answers differ" in result.stdout


@pytest.mark.host
def test_fails_if_the_driver_did_not_count_the_calls():
    command = ["sh", "-c", r"echo 1; printf 'backend: ring\ncalls: 9\ncrossings: 1\n' >&2"]
    assert demo.run_job(command, "ring", "du", "1") == ["the driver did not run every call"]


@pytest.mark.driver
def test_the_driver_counts_the_calls(capsys):
    make("top/a/file")
    command = [CHECKOUT / "build/examples/du", "-v", "top"]
    assert demo.run_job(command, "ring", "du", demo.plain_du("top")) == []
    assert re.search(r"the driver ran [1-9]\d* calls", capsys.readouterr().out)
