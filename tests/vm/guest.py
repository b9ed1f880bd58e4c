"""One guest's life: stage its orders, queue, boot, and judge what it left behind."""

import grp
import io
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from . import cache, host, kernel_log, modules, virtme
from .errors import GuestLostError, GuestTimeoutError, HarnessError, KernelWarningError
from .kernels import Kernel

_CONSOLE_TAIL_LINES = 40


@dataclass(frozen=True)
class Options(virtme.Machine):
    """How to run a command, besides the machine to run it on."""

    load_driver: bool = True
    driver_source: Path = modules.DRIVER
    # Seconds from boot to power-off.
    timeout: float = 1200
    # Keep the command's standard output for Result.stdout instead of showing it.
    capture: bool = False
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    """How the command ended, in a guest whose kernel stayed healthy."""

    status: int
    stdout: str


def run(command: str | None, kernel: Kernel, options: Options | None = None) -> Result:
    """Run a bash command in a new guest, or give the terminal a shell there if it is None."""
    options = options or Options()
    host.set_up("vm")
    if kernel.name == "arm64":
        host.set_up("arm64-vm")
        if not (kernel.build / "venv").exists():
            raise HarnessError("nothing is built for arm64; run `make vm-ready KERNEL=arm64`")
    with tempfile.TemporaryDirectory(prefix="guest-", dir=host.BUILD) as directory:
        exchange = Path(directory)
        _stage(exchange, command, kernel, options)
        boot = virtme.command(kernel, options, exchange, interactive=command is None)
        captured = io.BytesIO()
        with cache.locked(cache.CACHE / "locks/guest", "another guest to finish"):
            try:
                if command is None:
                    subprocess.run(boot, check=False, env=host.tool_environment())
                else:
                    _boot(boot, captured if options.capture else sys.stdout.buffer, options.timeout)
            except subprocess.TimeoutExpired:
                message = f"the guest was still running after {options.timeout:g} s"
                raise GuestTimeoutError(message + _last_words(exchange)) from None
        return Result(_verdict(exchange), captured.getvalue().decode(errors="replace"))


def _stage(exchange: Path, command: str | None, kernel: Kernel, options: Options) -> None:
    exchange.chmod(0o755)
    # A copy, so that a later build can't change the driver under a queued guest.
    built = modules.build(options.driver_source, kernel.build_tree)
    shutil.copy(built / "batchdev.ko", exchange)
    shutil.copy(virtme.INSIDE / "main", exchange)
    if command is not None:
        (exchange / "command").write_text(command + "\n")

    settings = {
        "checkout": host.CHECKOUT,
        "cache": cache.CACHE,
        "root": kernel.root(),
        "venv": (kernel.build / "venv").resolve(),
        "modules": kernel.modules,
        "load_driver": int(options.load_driver),
        "spare_gid": max(set(range(100, 1000)) - {group.gr_gid for group in grp.getgrall()}),
    }
    exported = {
        "BATCHDEV_GUEST": kernel.name,
        "BATCHDEV_KO": virtme.EXCHANGE / "batchdev.ko",
        "BATCHDEV_KDIR": kernel.build_tree.headers,
        **options.environment,
    }
    lines = [f"{name}={shlex.quote(str(value))}" for name, value in (settings | exported).items()]
    (exchange / "settings").write_text("\n".join([*lines, f"export {' '.join(exported)}\n"]))


def _boot(boot: list[str], stdout: IO[bytes], timeout: float) -> None:
    # QEMU reopens its outputs by name, which would truncate a file and fail on a socket.
    with (
        subprocess.Popen(
            boot,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=host.tool_environment(),
            start_new_session=True,
        ) as process,
        ThreadPoolExecutor() as relays,
    ):
        relays.submit(_relay, process.stdout, stdout)
        relays.submit(_relay, process.stderr, sys.stderr.buffer)
        try:
            process.wait(timeout)
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)


def _relay(source: IO[bytes] | None, sink: IO[bytes]) -> None:
    assert source is not None
    # Closing the source lets the guest run on if our own reader has gone away.
    with source:
        while chunk := os.read(source.fileno(), io.DEFAULT_BUFFER_SIZE):
            sink.write(chunk)
            sink.flush()


def _verdict(exchange: Path) -> int:
    if leaks := _read(exchange / "leaks"):
        raise KernelWarningError(f"the kernel leaked memory:\n{leaks}")
    # The console has what a crash or `dmesg -C` kept out of the saved log.
    for log in ("dmesg", "console"):
        if report := kernel_log.trouble(_read(exchange / log)):
            raise KernelWarningError(f"the kernel reported trouble:\n{report}")
    if status := _read(exchange / "status"):
        return int(status)
    raise GuestLostError("the guest ended without a result" + _last_words(exchange))


def _last_words(exchange: Path) -> str:
    console = _read(exchange / "console")
    words = kernel_log.trouble(console) or "\n".join(console.splitlines()[-_CONSOLE_TAIL_LINES:])
    return f"; its console shows:\n{words}" if words else ""


def _read(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""
