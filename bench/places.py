"""Carry out the orders on this machine, or in a guest that counts instructions."""

import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from tests.vm import cache, debian, debug_kernel, guest, host, kernels, modules

from . import catalog, container, script
from .real import disk, programs
from .rows import BenchError

OUTPUT = host.BUILD / "bench"
_GUEST_KERNEL = "6.12"
_GUEST_SECONDS = 1200
# Wherever there is a C compiler, there is this tree.
_SMALL_TREE = Path("/usr/include/linux")

Facts = dict[str, str]


def run_natively(
    parts: Collection[str], *, quick: bool, driver: bool, directory: Path
) -> tuple[str, Facts]:
    """Return what the script printed, having kept its made-up files in that directory."""
    orders = script.Orders(parts, quick, counting=False, driver=driver)
    environment = _without_overrides() | {"TMPDIR": str(directory)}
    facts = _describe_machine(directory)
    with ExitStack() as stack:
        if orders.chosen(catalog.REAL) and not quick:
            rivals = programs.find().values()
            environment["PATH"] += "".join(f":{rival.parent}" for rival in rivals)
            versions = (_output_of(str(rival), "--version").splitlines()[0] for rival in rivals)
            facts["rivals"] = ", ".join(versions)
        if orders.chosen(catalog.REAL + catalog.ON_FILES):
            small = quick or not orders.chosen(catalog.REAL)
            source, size = (_SMALL_TREE, "512M") if small else (debug_kernel.source(), "3G")
            orders = replace(orders, real=stack.enter_context(_real_files(source, size, facts)))
        finished = subprocess.run(
            ["bash", "-c", script.write(orders)],
            cwd=host.CHECKOUT,
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
        )
    return _checked(finished.returncode, finished.stdout), facts


@contextmanager
def _real_files(source: Path, disk_size: str, facts: Facts) -> Iterator[script.RealFiles]:
    with ExitStack() as stack:
        try:
            mounted = stack.enter_context(disk.holding(source, disk_size))
        except disk.NoDiskError as error:
            missing = f"no cold or ext4 rows, as no image could be mounted ({error})"
            facts["real tree"] = f"`{source.name}` on {_file_system(source)}; {missing}"
            scratch = stack.enter_context(tempfile.TemporaryDirectory(dir=OUTPUT))
            files = script.RealFiles(source, Path(scratch))
        else:
            facts["real tree"] = f"`{source.name}` on ext4"
            files = script.RealFiles(mounted.root / "tree", mounted.root / "scratch", mounted.home)
        yield files


def run_in_guests(
    parts: Collection[str], *, quick: bool, sys_batch: Path | None, latest: bool
) -> tuple[str, Facts]:
    """Return what the scripts printed. One boot serves for all but the variants."""
    kernel = kernels.get(_GUEST_KERNEL)
    facts = {
        "kernel": kernel.release,
        "emulator": _output_of("qemu-system-x86_64", "--version").split(" (")[0],
        "sys_batch": sys_batch.name if sys_batch else "our implementation of that design",
    }
    orders = script.Orders(parts, quick, counting=True, driver=True)
    output = ""
    # The variants go first: they are short, and the newest kernel is the likeliest to fail.
    if orders.chosen(catalog.SHORT_PATH_JOBS) and not quick:
        if latest:
            newest = kernels.get("latest")
            facts["newest kernel"] = newest.release
            output += _boot(replace(orders, variant="latest"), newest)
        output += _boot(replace(orders, variant="init_on_alloc=0"), kernel, "init_on_alloc=0")
    if orders.chosen(catalog.HEADLINE) and not quick:
        _make("arm64-guest-bench")
        output += _boot(replace(orders, variant="arm64"), kernels.get("arm64"))
    built = modules.build(host.CHECKOUT / "bench/kernel", kernel.build_tree)
    with tempfile.TemporaryDirectory(dir=OUTPUT) as staging:
        foreign = Path(shutil.copy(sys_batch, staging)) if sys_batch else None
        orders = replace(orders, modules=built, foreign_sys_batch=foreign)
        if orders.chosen(catalog.HEADLINE):
            profile = _podman_filter(Path(staging))
            launcher = None if quick else container.launcher(Path(staging), profile)
            orders = replace(orders, profile=profile, container=launcher)
        output += _boot(orders, kernel)
    return output, facts


def _make(target: str) -> None:
    command = ["make", "-s", host.make_jobs(), target]
    if subprocess.run(command, cwd=host.CHECKOUT, env=host.tool_environment()).returncode:
        raise BenchError(f"`make {target}` failed")


def _podman_filter(directory: Path) -> Path:
    def unpack(root: Path) -> None:
        with debian.apt() as apt:
            apt.unpack(["golang-github-containers-common"], root)

    host.set_up("seccomp")
    compiler = ["/usr/bin/python3", "-I", str(host.CHECKOUT / "bench/compile_profile.py")]
    program = subprocess.check_output([*compiler, cache.entry("podman-profile", unpack)])
    path = directory / "podman.bpf"
    path.write_bytes(program)
    return path


def _boot(orders: script.Orders, kernel: kernels.Kernel, *arguments: str) -> str:
    options = guest.Options(
        icount=True, capture=True, timeout=_GUEST_SECONDS, kernel_arguments=arguments
    )
    result = guest.run(script.write(orders), kernel, options)
    return _checked(result.status, result.stdout)


def _describe_machine(directory: Path) -> Facts:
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
        "file system": _file_system(directory),
        "python": platform.python_version(),
        "load average at the start": f"{os.getloadavg()[0]:.1f}",
    }


def _file_system(path: Path) -> str:
    return _output_of("df", "--output=fstype", str(path)).split()[-1]


def _without_overrides() -> dict[str, str]:
    overrides = ("BATCHDEV_BACKEND", "BATCH_EMUL", "BATCH_VERBOSE")
    return {name: value for name, value in os.environ.items() if name not in overrides}


def _output_of(*command: str) -> str:
    return subprocess.check_output(command, text=True).strip()


def _checked(status: int, output: str) -> str:
    if status:
        raise BenchError(f"the step above failed with status {status}")
    return output
