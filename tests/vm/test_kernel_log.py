"""Every other test trusts the harness to notice a sick kernel."""

import pytest

from tests.vm import kernel_log

pytestmark = pytest.mark.host


@pytest.mark.parametrize(
    "line",
    [
        "WARNING: CPU: 0 PID: 161 at device.c:5 submit+0x6c/0x7e [batchdev]",
        "WARNING: possible circular locking dependency detected",
        "BUG: KASAN: slab-use-after-free in submit+0x10/0x20",
        "BUG: sleeping function called from invalid context at mm/slub.c:1",
        "UBSAN: shift-out-of-bounds in ring.c:10:3",
        "Oops: general protection fault, probably for non-canonical address",
        "kernel BUG at lib/list_debug.c:29!",
        "INFO: task python:99 blocked for more than 120 seconds.",
        "rcu: INFO: rcu_preempt self-detected stall on CPU",
        "kmemleak: 3 new suspected memory leaks (see /sys/kernel/debug/kmemleak)",
    ],
)
def test_report_runs_from_the_first_sign_of_trouble(line: str) -> None:
    assert kernel_log.trouble(f"before\n[ 1.5] {line}\nafter") == f"[ 1.5] {line}\nafter"


@pytest.mark.parametrize(
    "line",
    [
        "batchdev: loading out-of-tree module taints kernel.",
        "RETBleed: WARNING: Spectre v2 mitigation leaves CPU vulnerable to RETBleed attacks",
        "FAULT_INJECTION: forcing a failure.",
        "helper[99]: segfault at 0 ip 0000000000401000 sp 00007ffc00000000 error 4",
    ],
)
def test_ordinary_messages_are_no_trouble(line: str) -> None:
    assert kernel_log.trouble(line) == ""
