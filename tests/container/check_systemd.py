"""The manual's settings, in services of a real systemd that is process 1 of new namespaces."""

import json
import subprocess
import tempfile
from pathlib import Path

import pytest

from . import manual, support

pytestmark = pytest.mark.driver

SETTINGS = manual.block("Services", "ini")


def without(*names):
    return [line for line in SETTINGS if not line.startswith(names)]


SERVICES = {
    "jobs": (SETTINGS, f"{support.JOBS} mincore"),
    "doctor": (SETTINGS, support.DOCTOR),
    "shared-dev": (without("PrivateDevices=", "BindPaths="), support.DOCTOR),
    "no-DeviceAllow": (without("DeviceAllow="), support.DOCTOR),
    "no-BindPaths": (without("BindPaths="), support.DOCTOR),
    "no-SupplementaryGroups": (without("SupplementaryGroups="), support.DOCTOR),
    "no-ioctl": ([*SETTINGS, "SystemCallFilter=~ioctl"], support.DOCTOR),
}

# It gets a cgroup and a /run of its own, and sees no unit but ours.
BOOT = """
mkdir /sys/fs/cgroup/services
echo $$ >/sys/fs/cgroup/services/cgroup.procs
exec unshare --pid --kill-child --mount-proc --cgroup --ipc --net --uts sh -ec '
    umount -l /sys/fs/cgroup
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mount -t tmpfs -o mode=755 tmpfs /run
    exec /lib/systemd/systemd --unit=finish.service --log-target=kmsg'
"""


@pytest.fixture(scope="module")
def outputs():
    """Boot once, and give what each service printed."""
    units = Path(tempfile.mkdtemp())
    for target in ("sysinit", "basic"):
        (units / f"{target}.target").write_text("[Unit]\n")
    for name, (settings, command) in SERVICES.items():
        rest = ["Type=oneshot", "User=nobody", f"ExecStart={command}"]
        rest.append(f"StandardOutput=file:{units / name}")
        (units / f"{name}.service").write_text("\n".join([*settings, *rest, ""]))
    names = " ".join(f"{name}.service" for name in SERVICES)
    finish = f"[Unit]\nWants={names}\nAfter={names}\nSuccessAction=exit-force\n"
    (units / "finish.service").write_text(finish)
    environment = {
        "PATH": "/usr/sbin:/usr/bin",
        "container": "batchdev-test",
        "SYSTEMD_UNIT_PATH": units,
        "SYSTEMD_GENERATOR_PATH": "/nonexistent",
        "SYSTEMD_ENVIRONMENT_GENERATOR_PATH": "/nonexistent",
    }
    subprocess.run(["sh", "-ec", BOOT], env=environment, check=True)
    return {name: (units / name).read_text() for name in SERVICES}


def test_jobs_run_in_the_driver_and_the_filter_still_refuses(outputs):
    support.check_jobs(outputs["jobs"])


@pytest.mark.parametrize("service", ["doctor", "shared-dev"])
def test_the_doctor_finds_the_driver_in_use(outputs, service):
    support.check_driver_in_use(outputs[service])


@pytest.mark.parametrize("setting", ["DeviceAllow", "BindPaths", "SupplementaryGroups"])
def test_each_setting_is_needed(outputs, setting):
    assert support.reason_in(outputs[f"no-{setting}"]) == "container"


def test_a_filter_that_refuses_ioctl_leaves_the_emulator(outputs):
    findings = json.loads(outputs["no-ioctl"])
    assert (findings["backend"], findings["reason"]) == ("emulator", "seccomp-refusal")
