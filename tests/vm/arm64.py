"""The user space of an arm64 guest, which can run none of the host's programs."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from . import cache, debian, host

# What the guest has for build/. tests/vm/rules.mk fills it.
BUILD = host.BUILD / "arm64/build"
# Where the root has a copy of inside/shims, as it boots without the checkout.
SHIMS = Path("/usr/local/shims")

_PACKAGES = Path(__file__).with_name("arm64.packages")
_SHIM_SOURCES = Path(__file__).with_name("inside") / "shims"


def root() -> Path:
    """Return a Debian root for arm64, both to boot and to compile against."""
    inputs = [_PACKAGES, *sorted(_SHIM_SOURCES.iterdir())]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    directory = cache.entry(f"arm64-root-{digest[:12]}", _unpack)
    # The guest can't add mount points to a root that it only reads.
    for shared in (host.CHECKOUT, cache.CACHE):
        (directory / shared.parts[1]).mkdir(exist_ok=True)
    return directory


def _unpack(directory: Path) -> None:
    lines = _PACKAGES.read_text().splitlines()
    packages = [line for line in lines if line and not line.startswith("#")]
    with debian.apt(architecture="arm64") as apt:
        apt.unpack(apt.with_dependencies(packages), directory)
    _merge_usr(directory)
    _make_links_relative(directory)
    _configure(directory)


def _merge_usr(directory: Path) -> None:
    for name in ("bin", "lib", "sbin"):
        # Where both have a name, the one in /usr is a link to the other.
        copy = ["cp", "-alT", "--remove-destination", name, f"usr/{name}"]
        subprocess.run(copy, check=True, cwd=directory)
        shutil.rmtree(directory / name)
        (directory / name).symlink_to(f"usr/{name}")


def _make_links_relative(directory: Path) -> None:
    # Or the linker would follow them to the host's libraries.
    for link in (directory / "usr/lib/aarch64-linux-gnu").iterdir():
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(directory / target.relative_to("/"), link.parent))


def _configure(directory: Path) -> None:
    """Do the little that is needed of the packages' own scripts, which can't run here."""
    for name in ("passwd", "group"):
        shutil.copy(directory / f"usr/share/base-passwd/{name}.master", directory / "etc" / name)
    for name in ("fstab", "hosts", "shadow"):
        (directory / "etc" / name).touch()
    for name in ("etc/lvm", "usr/lib/modules"):
        (directory / name).mkdir(exist_ok=True)
    shims = shutil.copytree(_SHIM_SOURCES, directory / SHIMS.relative_to("/"))
    # The real su would need PAM set up.
    for name in ("poweroff", "su"):
        (shims / name).symlink_to("/usr/bin/busybox")
    # Bytecode is the same for every CPU.
    compile_all = ["/usr/bin/python3", "-m", "compileall", "-qq", "-s", str(directory), "-p", "/"]
    subprocess.run([*compile_all, *directory.glob("usr/lib/python3.*")], check=True)
