"""The C runner's contenders agree with plain calls, and its answers depend on the work."""

import json
import struct
import subprocess
from pathlib import Path

import pytest

from bench import catalog

pytestmark = pytest.mark.host

RUNNER = Path(__file__).parents[2] / "build/bench/runner"


def run(tree, *words):
    output = subprocess.check_output([RUNNER, "-C", tree, "-r", "1", "-c", "1", *words])
    return [json.loads(line) for line in output.splitlines()]


@pytest.fixture
def tree(tmp_path):
    run(tmp_path, "tree", "120", "500")
    return tmp_path


@pytest.mark.parametrize("workload", catalog.WORKLOADS + catalog.ON_NAMES)
def test_contenders_agree(tree, workload):
    rows = run(tree, "batches", workload, "direct,emulator,compat,io_uring", "1,60")
    measured = [row for row in rows if "absent" not in row]
    assert {row["contender"] for row in measured} >= {"direct", "emulator", "compat"}
    assert all(row["answers"] == [row["expected"]] * 2 for row in measured)


@pytest.mark.parametrize("workload", ["statx", "open_read_close", "mmap_file", "du"])
def test_the_answer_changes_with_a_file(tree, workload):
    [before] = run(tree, "batches", workload, "emulator", "60")
    (tree / "d000/f03").write_bytes(b"other")
    [after] = run(tree, "batches", workload, "emulator", "60")
    assert after["answers"][0] == after["expected"] != before["expected"]


@pytest.mark.parametrize("workload", ["getuid", "statx", "send", "du"])
def test_a_contender_that_does_nothing_is_caught(tree, workload):
    # Without its module, the system call only fails.
    [row] = run(tree, "batches", workload, "sys_batch", "60")
    assert row["expected"] not in row["answers"]


def test_a_program_runs_under_the_filter_or_not_at_all(tmp_path):
    command = [RUNNER, "filtered", tmp_path / "bpf", "/bin/grep", "-h", "^Seccomp_filters:"]
    command.append("/proc/self/status")
    before = int(subprocess.check_output(command[3:]).split()[1])
    return_allow = struct.pack("HBBI", 0x06, 0, 0, 0x7FFF0000)
    (tmp_path / "bpf").write_bytes(return_allow)
    assert int(subprocess.check_output(command).split()[1]) == before + 1
    (tmp_path / "bpf").write_bytes(b"")
    finished = subprocess.run(command, capture_output=True)
    assert (finished.returncode, finished.stdout) == (1, b"")


@pytest.mark.parametrize(
    "words", [("nonsense", "direct", "1"), ("getuid", "nobody", "1"), ("getuid", "direct", "0")]
)
def test_bad_orders_are_refused(words):
    finished = subprocess.run([RUNNER, "batches", *words], capture_output=True, text=True)
    assert (finished.returncode, finished.stdout) == (1, "")
    assert finished.stderr.startswith("runner: ")
