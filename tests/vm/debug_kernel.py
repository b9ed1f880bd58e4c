"""Build Debian's 6.12 source with the checkers that debug.config turns on."""

import hashlib
import subprocess
from pathlib import Path

from . import cache, debian, host
from .errors import HarnessError

FRAGMENT = Path(__file__).with_name("debug.config")
SOURCE_PACKAGE = "linux-source-6.12"


def source() -> Path:
    """Return the unpacked kernel source, which builds leave untouched."""
    return cache.entry(SOURCE_PACKAGE, _unpack_source) / SOURCE_PACKAGE


def root() -> Path:
    """Return a directory that holds the kernel, laid out as a kernel package is."""
    digest = hashlib.sha256("\n".join(_wanted_options()).encode()).hexdigest()
    return cache.entry(f"debug-{digest[:12]}", _build)


def _unpack_source(directory: Path) -> None:
    with debian.apt() as apt:
        apt.unpack([SOURCE_PACKAGE], directory)
    archive = directory / "usr/src" / f"{SOURCE_PACKAGE}.tar.xz"
    subprocess.run(["tar", "-xf", archive, "--no-same-owner", "-C", directory], check=True)
    archive.unlink()


def _wanted_options() -> list[str]:
    lines = FRAGMENT.read_text().splitlines()
    return [line for line in lines if line.startswith(("CONFIG_", "# CONFIG_"))]


def _build(directory: Path) -> None:
    host.set_up("debug-kernel")
    objects = directory / "objects"
    config = objects / ".config"
    tree = source()

    def make(*arguments: str) -> None:
        command = ["make", "-s", host.make_jobs(), "-C", str(tree), f"O={objects}", *arguments]
        subprocess.run(command, check=True, env=host.tool_environment(), stdout=subprocess.DEVNULL)

    make("tinyconfig")
    merge = tree / "scripts/kconfig/merge_config.sh"
    subprocess.run(
        [merge, "-m", config, FRAGMENT], cwd=objects, check=True, stdout=subprocess.DEVNULL
    )
    make("olddefconfig")
    if dropped := set(_wanted_options()) - set(config.read_text().splitlines()):
        raise HarnessError(f"Kconfig dropped from {FRAGMENT.name}: {', '.join(sorted(dropped))}")

    host.say("compiling the debug kernel, once: 12 to 25 minutes on two cores")
    # KASAN swells stack frames past the size that tinyconfig warns at.
    make("CONFIG_FRAME_WARN=0", "bzImage", "modules")
    make("modules_install", f"INSTALL_MOD_PATH={directory}")
    release = (objects / "include/config/kernel.release").read_text().strip()
    (directory / "boot").mkdir()
    (directory / "boot" / f"vmlinuz-{release}").symlink_to(objects / "arch/x86/boot/bzImage")
