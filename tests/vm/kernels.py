"""The kernels that a guest can boot, by name."""

import platform
from dataclasses import dataclass
from pathlib import Path

from . import arm64, debug_kernel, host, latest_kernel, stock_kernel
from .errors import HarnessError
from .modules import BuildTree

NAMES = ("6.12", "6.1", "debug", "latest", "arm64", "host")


@dataclass(frozen=True)
class Kernel:
    """A kernel's files on the host."""

    name: str
    release: str
    image: Path
    modules: Path
    build_tree: BuildTree

    @property
    def architecture(self) -> str:
        """The CPU that it is for, as QEMU calls it."""
        return "aarch64" if self.name == "arm64" else "x86_64"

    def root(self) -> Path:
        """Return what its guest has for /, fetching that on first use."""
        return arm64.root() if self.name == "arm64" else Path("/")

    @property
    def build(self) -> Path:
        """What its guest has for build/."""
        return arm64.BUILD if self.name == "arm64" else host.BUILD


def default_name() -> str:
    """Return the kernel to use when none is asked for."""
    return "6.12" if host.is_debian_12() else "host"


def get(name: str | None = None) -> Kernel:
    """Return the named kernel, fetching or building it on first use."""
    name = name or default_name()
    if name not in NAMES:
        raise HarnessError(f"no kernel is named {name}; choose from {', '.join(NAMES)}")
    if name == "host":
        return _running()
    if name == "latest":
        return _latest()
    if name == "arm64":
        host.set_up("arm64")
    return _unpacked(name, debug_kernel.root() if name == "debug" else stock_kernel.root(name))


def _unpacked(name: str, root: Path) -> Kernel:
    [modules] = (root / "lib/modules").iterdir()
    tree = BuildTree(name, (modules / "build").resolve())
    return Kernel(name, modules.name, root / f"boot/vmlinuz-{modules.name}", modules, tree)


def _latest() -> Kernel:
    root = latest_kernel.root()
    [modules] = (root / "usr/lib/modules").iterdir()
    release = modules.name
    tree = BuildTree("latest", root / f"usr/src/linux-headers-{release}", compiler_root=root)
    return Kernel("latest", release, root / f"boot/vmlinuz-{release}", modules, tree)


def _running() -> Kernel:
    release = platform.release()
    modules = Path("/lib/modules", release)
    for image in (modules / "vmlinuz", Path(f"/boot/vmlinuz-{release}")):
        if image.exists():
            return Kernel("host", release, image, modules, BuildTree("host", modules / "build"))
    raise HarnessError(f"the image of this machine's kernel, /boot/vmlinuz-{release}, is missing")
