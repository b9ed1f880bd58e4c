"""What only the module's machine code can show: QEMU has no IBT, speculation or weak ordering."""

import os
import platform
import re
import subprocess

import pytest

pytestmark = pytest.mark.driver

on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="this is x86-64's code")
on_arm64 = pytest.mark.skipif(platform.machine() != "aarch64", reason="this is arm64's code")

# Through a register or memory, or through the thunk that a retpoline kernel puts in its place.
INDIRECT_BRANCH = re.compile(r"^.*(?:\b(?:call|jmp)q?\s+\*|__x86_indirect_).*$", re.MULTILINE)
# From where arm64's code takes the table of handlers to where it calls one.
DISPATCH = re.compile(r"R_AARCH64_ADR_PREL_PG_HI21\s+bd_call_table\n.*?\tbl?r\t", re.DOTALL)


@pytest.fixture(scope="module")
def disassembly():
    command = ["objdump", "-dr", "--no-show-raw-insn", os.environ["BATCHDEV_KO"]]
    return subprocess.check_output(command, text=True)


def function(disassembly, name):
    return disassembly.split(f"<{name}>:\n")[1].split("\n\n")[0]


@on_x86_64
def test_no_indirect_branch(disassembly):
    """But for the kernel's inline d_real(), whose target is a method and so has a landing pad."""
    asks_overlay = re.search(r"<bd_short_layers_are_known[\w.]*>:\n.*?\n\n", disassembly, re.S)[0]
    assert len(INDIRECT_BRANCH.findall(asks_overlay)) <= 1
    assert INDIRECT_BRANCH.findall(disassembly.replace(asks_overlay, "")) == []


@on_x86_64
def test_unexported_functions_are_reached_by_static_calls(disassembly):
    called = set(re.findall(r"R_X86_64_PLT32\s+__SCT__(bd_\w+)", disassembly))
    assert called >= {"bd_dispatch", "bd_task_work_run", "bd_vfs_read"}


@on_arm64
@pytest.mark.parametrize("name", ["bd_doorbell", "bd_write_run"])
def test_the_index_into_the_table_of_handlers_is_clamped(disassembly, name):
    dispatches = DISPATCH.findall(function(disassembly, name))
    assert dispatches
    assert [code for code in dispatches if "\tcsdb" not in code] == []


@on_arm64
def test_the_doorbell_stops_speculation(disassembly):
    assert re.search(r"\tdsb\tnsh\n.*\tisb", function(disassembly, "bd_doorbell"))


@on_arm64
def test_the_doorbell_releases_both_of_its_indices(disassembly):
    assert function(disassembly, "bd_doorbell").count("\tstlr\tw") >= 2
