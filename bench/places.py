"""Carry out the orders on this machine, or in a guest that counts instructions."""

import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Collection
from pathlib import Path

from tests.vm import guest, host, kernels, modules

from . import script
from .rows import BenchError

OUTPUT = host.BUILD / "bench"
_GUEST_KERNEL = "6.12"
_GUEST_SECONDS = 1200


def run_natively(parts: Collection[str], *, quick: bool, driver: bool, directory: Path) -> str:
    """Return what the script printed, having kept its files in that directory."""
    orders = script.Orders(parts, quick, counting=False, driver=driver)
    finished = subprocess.run(
        ["bash", "-c", script.write(orders)],
        cwd=host.CHECKOUT,
        env=_without_overrides() | {"TMPDIR": str(directory)},
        stdout=subprocess.PIPE,
        text=True,
    )
    return _checked(finished.returncode, finished.stdout)


def run_in_guest(parts: Collection[str], *, quick: bool, sys_batch: Path | None) -> str:
    """Return what the script printed. One boot serves for all of it."""
    kernel = kernels.get(_GUEST_KERNEL)
    built = modules.build(host.CHECKOUT / "bench/kernel", kernel.build_tree)
    with tempfile.TemporaryDirectory(dir=OUTPUT) as staging:
        foreign = Path(shutil.copy(sys_batch, staging)) if sys_batch else None
        orders = script.Orders(
            parts, quick, counting=True, driver=True, modules=built, foreign_sys_batch=foreign
        )
        options = guest.Options(icount=True, capture=True, timeout=_GUEST_SECONDS)
        result = guest.run(script.write(orders), kernel, options)
    return _checked(result.status, result.stdout)


def describe_guest(sys_batch: Path | None) -> dict[str, str]:
    return {
        "kernel": kernels.get(_GUEST_KERNEL).release,
        "emulator": _output_of("qemu-system-x86_64", "--version").split(" (")[0],
        "sys_batch": sys_batch.name if sys_batch else "our implementation of that design",
    }


def describe_machine(directory: Path) -> dict[str, str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    states = {
        path.name: path.read_text().strip()
        for path in sorted(Path("/sys/devices/system/cpu/vulnerabilities").glob("*"))
    }
    affected = [f"{name} ({state})" for name, state in states.items() if state != "Not affected"]
    return {
        "cpu": f"{next(models, platform.machine())}, {len(os.sched_getaffinity(0))} CPUs",
        "kernel": platform.release(),
        "mitigations": ", ".join(affected) or "none needed",
        "file system": _output_of("stat", "--file-system", "--format=%T", str(directory)),
        "python": platform.python_version(),
        "load average at the start": f"{os.getloadavg()[0]:.1f}",
    }


def _without_overrides() -> dict[str, str]:
    overrides = ("BATCHDEV_BACKEND", "BATCH_EMUL", "BATCH_VERBOSE")
    return {name: value for name, value in os.environ.items() if name not in overrides}


def _output_of(*command: str) -> str:
    return subprocess.check_output(command, text=True).strip()


def _checked(status: int, output: str) -> str:
    if status:
        raise BenchError(f"the step above failed with status {status}")
    return output
