"""The manual's commands, run by Podman and crun with the default seccomp profile."""

import grp
import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.conftest import CHECKOUT

from . import inside, manual, support

pytestmark = pytest.mark.driver

AS_ROOT, ROOTLESS = manual.block("Containers", "sh")

# A guest has no init, journal or network. Podman's other defaults stand.
SETTINGS = """
[containers]
cgroups = "disabled"
log_driver = "k8s-file"
netns = "none"
default_sysctls = []
volumes = ["/usr:/usr:ro", "{checkout}:{checkout}:ro"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
runtime = "crun"
[network]
network_backend = "cni"
"""
STORAGE = """
[storage]
driver = "vfs"
graphroot = "{home}/storage"
runroot = "{home}/run"
"""


@pytest.fixture(scope="module", autouse=True)
def settings():
    """In /etc they add to Debian's. CONTAINERS_CONF would replace those, and so the filter."""
    Path("/etc/containers").mkdir(exist_ok=True)
    Path("/etc/containers/containers.conf").write_text(SETTINGS.format(checkout=CHECKOUT))


def podman(line, command, options=""):
    """Run the line as given, but for an image: a root with the guest's /usr stands in for it."""
    rootless = not line.startswith("sudo ")
    home = Path(tempfile.mkdtemp())
    home.chmod(0o755)
    root = home / "root"
    root.mkdir()
    for name in ("bin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    (home / "storage.conf").write_text(STORAGE.format(home=home))
    environment = {
        "PATH": "/usr/sbin:/usr/bin",
        "HOME": home,
        "CONTAINERS_STORAGE_CONF": home / "storage.conf",
    }
    user = {}
    if rootless:
        for directory in (home, root):
            os.chown(directory, support.NOBODY, support.NOBODY)
        environment["XDG_RUNTIME_DIR"] = home
        groups = [grp.getgrnam("batch").gr_gid]
        user = {"user": support.NOBODY, "group": support.NOBODY, "extra_groups": groups}
    line = line.removeprefix("sudo ").replace("IMAGE", f"{options} --rootfs {root} {command}")
    finished = subprocess.run(
        line, shell=True, cwd=home, env=environment, stdout=subprocess.PIPE, text=True, **user
    )
    assert finished.stdout, f"{line} ended with {finished.returncode}"
    return finished.stdout


# A container's root needs no group.
UNPRIVILEGED = f"--user {support.NOBODY}"


def test_jobs_run_in_the_driver_and_the_profile_still_refuses():
    output = podman(AS_ROOT, f"sh -c '{support.JOBS} vmsplice && {support.DOCTOR}'", UNPRIVILEGED)
    jobs, doctor = output.split("\n", 1)
    support.check_jobs(jobs)
    support.check_driver_in_use(doctor)


@pytest.mark.parametrize("call", ["vmsplice", "mincore"])
def test_the_refused_calls_work_with_no_filter(call):
    inside.try_refused(call)
    assert inside.seen["batched"] == inside.seen["direct"] == {"errno": 0, "effect": True}
    assert inside.seen["batch"]["handbacks"] == 0


def test_rootless():
    support.check_driver_in_use(podman(ROOTLESS, support.DOCTOR))


@pytest.mark.parametrize(
    "option", ["--device /dev/batch", '--group-add "$(stat -c %g /dev/batch)"']
)
def test_each_option_is_needed(option):
    output = podman(AS_ROOT.replace(option, ""), support.DOCTOR, UNPRIVILEGED)
    assert support.reason_in(output) == "container"
    assert json.loads(output)["remedy"].startswith(AS_ROOT)
