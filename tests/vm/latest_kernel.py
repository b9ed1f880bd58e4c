"""Debian's newest backported kernel, in a root of its own since it needs a newer compiler."""

import subprocess
import tempfile
from pathlib import Path

from . import cache, debian, host

SUITE = "trixie"
BACKPORTS = f"{SUITE}-backports"


def root() -> Path:
    """Return a Debian root that holds the kernel, its headers and a compiler."""
    host.set_up("latest-kernel")
    return cache.entry("latest", _bootstrap)


def _bootstrap(directory: Path) -> None:
    with debian.apt() as apt:
        mirror = apt.mirror()
    with tempfile.TemporaryDirectory() as scratch:
        # Going through an archive leaves the files ours, whichever user ids mmdebstrap used.
        archive = Path(scratch, "root.tar")
        bootstrap = [
            "mmdebstrap",
            "--variant=apt",
            f'--aptopt=APT::Default-Release "{BACKPORTS}"',
            "--include=gcc,make,linux-headers-amd64,linux-image-amd64,tiny-initramfs",
            SUITE,
            str(archive),
            f"deb {mirror} {SUITE} main",
            f"deb {mirror} {BACKPORTS} main",
        ]
        subprocess.run(bootstrap, check=True, env=host.tool_environment())
        unprivileged = ["--no-same-owner", "--no-same-permissions", "--exclude=./dev/*"]
        subprocess.run(["tar", "-xf", archive, *unprivileged, "-C", directory], check=True)
