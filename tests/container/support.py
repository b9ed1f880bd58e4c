"""The programs to run in a container or a service, and what they must print there."""

import errno
import json

from tests.conftest import CHECKOUT

NOBODY = 65534
DOCTOR = f"{CHECKOUT}/build/bin/batchdev doctor --json"
JOBS = f"{CHECKOUT}/build/venv/bin/python {CHECKOUT}/tests/container/inside.py"
JOB_NAMES = (
    *("write_many", "read_many", "stat_many", "chmod_many", "utime_many", "symlink_many"),
    *("rename_many", "readlink_many", "unlink_many", "send_many"),
    *("walk", "tree_size", "rmtree"),
)


def check_driver_in_use(output):
    findings = json.loads(output)
    assert (findings["reason"], findings["backend"]) == (None, "ring")
    assert (findings["under_seccomp"], findings["crossings"]) == (True, 1)


def reason_in(output):
    return json.loads(output)["reason"]


def check_jobs(output):
    seen = json.loads(output)
    print(seen)
    files = seen["files"]
    assert seen["filters"]
    for name in JOB_NAMES:
        assert seen[name]["calls"] >= files, name
        assert seen[name]["handbacks"] == seen[name]["declines"] == 0, name
    assert seen["read_many"]["short_reads"] == files
    for name in ("stat_many", "walk", "tree_size"):
        assert seen[name]["short_stats"] >= files, name

    assert seen["batched"] == seen["direct"] == {"errno": errno.EPERM, "effect": False}
    batch = seen["batch"]
    assert (batch["calls"], batch["handbacks"]) == (seen["allowed_calls"], 1)
    assert batch["entries"] <= 4
