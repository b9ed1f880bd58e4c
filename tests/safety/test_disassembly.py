"""What only the module's machine code can show, as QEMU emulates neither IBT nor speculation."""

import os
import re
import subprocess

import pytest

pytestmark = pytest.mark.driver

# Through a register or memory, or through the thunk that a retpoline kernel puts in its place.
INDIRECT_BRANCH = re.compile(r"^.*(?:\b(?:call|jmp)q?\s+\*|__x86_indirect_).*$", re.MULTILINE)


@pytest.fixture(scope="module")
def disassembly():
    command = ["objdump", "-dr", "--no-show-raw-insn", os.environ["BATCHDEV_KO"]]
    return subprocess.check_output(command, text=True)


def test_no_indirect_branch(disassembly):
    assert INDIRECT_BRANCH.findall(disassembly) == []


def test_unexported_functions_are_reached_by_static_calls(disassembly):
    called = set(re.findall(r"R_X86_64_PLT32\s+__SCT__(bd_\w+)", disassembly))
    assert called >= {"bd_dispatch", "bd_task_work_run", "bd_vfs_read"}
