"""The machine that the guests run on."""

import os
import platform
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = CHECKOUT / "build"
VENV = BUILD / "venv"


def say(message: str) -> None:
    """Report progress on stderr, since stdout belongs to the guest's command."""
    print(f"vm: {message}", file=sys.stderr, flush=True)


def set_up(*groups: str) -> None:
    """Install the named groups of tools/packages and tools/requirements."""
    subprocess.run([CHECKOUT / "tools/setup", *groups], check=True)


def tool_environment() -> dict[str, str]:
    """Return an environment that finds sbin and keeps our make's settings from the kernel's."""
    inherited = {"MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES"}
    environment = {name: value for name, value in os.environ.items() if name not in inherited}
    environment["PATH"] += ":/usr/sbin:/sbin"
    return environment


def make_jobs() -> str:
    """Return the make option that uses every CPU."""
    return f"-j{len(os.sched_getaffinity(0))}"


def is_debian_12() -> bool:
    """Tell whether apt offers the kernels that the project is tested on."""
    release = platform.freedesktop_os_release()
    return (release["ID"], release.get("VERSION_ID")) == ("debian", "12")


def has_kvm() -> bool:
    """Tell whether to use KVM. Without a CPU flag for it, /dev/kvm can open and then hang."""
    if override := os.environ.get("BATCHDEV_KVM"):
        return override != "0"
    flags = Path("/proc/cpuinfo").read_text().split()
    return ("vmx" in flags or "svm" in flags) and os.access("/dev/kvm", os.R_OK | os.W_OK)
