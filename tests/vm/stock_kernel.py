"""Unpack one of Debian 12's kernels, with its headers, so that it works where it lies."""

import subprocess
from pathlib import Path

from . import cache, debian, host

FLAVOURS = {"6.12": "6.12-amd64", "6.1": "amd64", "arm64": "6.12-arm64"}


def root(name: str) -> Path:
    """Return the directory that the kernel's packages are unpacked in."""
    return cache.entry(f"stock-{name}", lambda directory: _unpack(FLAVOURS[name], directory))


def _unpack(flavour: str, directory: Path) -> None:
    host.set_up("vm")
    with debian.apt(architecture=flavour.rpartition("-")[2]) as apt:
        # Exact versions leave the archive, so follow the meta-package.
        [headers] = apt.dependencies(f"linux-headers-{flavour}", "linux-headers-")
        release = headers.removeprefix("linux-headers-")
        common = apt.dependencies(headers, "linux-headers-")
        build_tools = apt.dependencies(headers, "linux-kbuild-")
        apt.unpack([f"linux-image-{release}", headers, *common], directory)
    # These run here, whichever CPU the kernel is for.
    with debian.apt() as apt:
        apt.unpack(build_tools, directory)

    modules = directory / "lib/modules"
    if not modules.exists():
        modules.parent.mkdir(exist_ok=True)
        modules.symlink_to("../usr/lib/modules")
    _relocate_headers(directory, release)
    subprocess.run(["depmod", "-b", directory, release], check=True, env=host.tool_environment())


def _relocate_headers(directory: Path, release: str) -> None:
    headers = directory / "usr/src" / f"linux-headers-{release}"
    makefile = headers / "Makefile"
    makefile.write_text(makefile.read_text().replace(" /usr/src/", f" {directory}/usr/src/"))
    link = directory / "lib/modules" / release / "build"
    link.unlink(missing_ok=True)
    link.symlink_to(headers)
