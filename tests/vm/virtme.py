"""Say what machine we want in virtme-ng's terms."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import arm64, host
from .kernels import Kernel

INSIDE = Path(__file__).with_name("inside")
# Where the guest finds the directory through which it takes orders and reports back.
EXCHANGE = Path("/var/batchdev-guest")


@dataclass(frozen=True)
class Machine:
    """A guest's hardware and boot parameters."""

    # One CPU whose clock counts instructions: a nanosecond is an instruction.
    icount: bool = False
    cpus: int = 2
    memory: str = "2G"
    kernel_arguments: tuple[str, ...] = ()


def command(kernel: Kernel, machine: Machine, exchange: Path, *, interactive: bool) -> list[str]:
    """Return the command that boots a guest into exchange's `main` script."""
    native = kernel.architecture == "x86_64"
    kvm = native and host.has_kvm() and not machine.icount
    shims = INSIDE / "shims" if native else arm64.SHIMS
    boot = [
        "loglevel=5",
        "log_buf_len=4M",
        # After an oops a guest tends to hang until its time is up.
        "oops=panic",
        f"PATH={shims}:/usr/sbin:/usr/bin:/sbin:/bin",
        # Self-tests of the crypto algorithms take seconds under emulation.
        "cryptomgr.notests",
        # Every miss in the emulated TLB walks the page tables, so keep them shallow. On arm64,
        # isolating the kernel's would empty that TLB twice in each call.
        "no5lvl" if native else "kpti=0",
        *machine.kernel_arguments,
    ]
    if not interactive:
        # Heeded where there is no initramfs: on the debug kernel, which needs it most.
        boot.append("rootflags=version=9p2000.L,trans=virtio,access=any,msize=524288,cache=loose")
    virtme = [
        str(host.VENV / "bin/virtme-run"),
        f"--kimg={kernel.image}",
        "--mods=use",
        "--name=guest",
        f"--cpus={1 if machine.icount else machine.cpus}",
        f"--memory={machine.memory}",
        "--force-9p",
        "--overlay-rwdir=/etc",
        "--overlay-rwdir=/var",
        f"--rwdir={EXCHANGE}={exchange}",
        *(f"--kopt={argument}" for argument in boot),
    ]
    qemu = [
        *_share("cached", Path("/"), "readonly=on"),
        *_share("build", kernel.build.resolve(), "readonly=off"),
    ]
    if not native:
        root = kernel.root()
        virtme += ["--arch=aarch64", f"--root={root}", f"--busybox={root}/usr/bin/busybox"]
        # A server's CPU. It faults if the kernel touches user memory directly, and it has no
        # pointer authentication, which is very slow to emulate.
        qemu += ["-cpu", "neoverse-n1"]
    if not kvm:
        virtme.append("--disable-kvm")
        qemu += _emulation(kernel, machine)
    if interactive:
        virtme.append(f"--shell={EXCHANGE}/main")
        qemu += ["-no-reboot", *_share("edited", host.CHECKOUT, "readonly=on")]
    else:
        virtme.append(f"--script-sh={EXCHANGE}/main")
        qemu += ["-set", f"chardev.console.path={exchange}/console"]
    return [*virtme, "--qemu-opts", *qemu]


def _share(tag: str, directory: Path, access: str) -> list[str]:
    path = str(directory).replace(",", ",,")
    options = f"security_model=none,multidevs=remap,{access}"
    return ["-virtfs", f"local,mount_tag={tag},path={path},{options}"]


def _emulation(kernel: Kernel, machine: Machine) -> list[str]:
    if machine.icount:
        return ["-icount", "shift=0,sleep=off"]
    # Before 8.1, multi-threaded emulation races with the kernel patching its own text.
    return ["-accel", "tcg,thread=single"] if _qemu_version(kernel) < (8, 1) else []


def _qemu_version(kernel: Kernel) -> tuple[int, ...]:
    banner = subprocess.check_output([f"qemu-system-{kernel.architecture}", "--version"], text=True)
    return tuple(int(number) for number in re.findall(r"version (\d+)\.(\d+)", banner)[0])
