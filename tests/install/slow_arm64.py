"""The Debian packages for arm64, cross-built. Only `make test-install` runs this."""

import re

import pytest

from tests.vm import kernels

from .commands import CHECKOUT, files_under, make, run

pytestmark = [pytest.mark.host, pytest.mark.timeout(900)]

VERSION = (CHECKOUT / "VERSION").read_text().strip()


def test_the_packages_build_and_dkms_builds_their_driver(source_copy, tmp_path, monkeypatch):
    monkeypatch.setenv("DEB_BUILD_OPTIONS", "noopt")
    make("deb", "CC=aarch64-linux-gnu-gcc", cwd=source_copy)
    root, packages = tmp_path / "root", source_copy / "build/deb"
    for name in ("batchdev", "libbatchdev1", "libbatchdev-dev"):
        run("dpkg-deb", "-x", packages / f"{name}_{VERSION}_arm64.deb", root)
    run("dpkg-deb", "-x", packages / f"batchdev-dkms_{VERSION}_all.deb", root)
    library = packages / f"libbatchdev1_{VERSION}_arm64.deb"
    assert re.fullmatch(
        r"libc6(:arm64)? \(>= [\d.]+\)\n", run("dpkg-deb", "-f", library, "Depends")
    )
    for binary in (
        "usr/bin/batchdev",
        "usr/lib/batchdev/preload.so",
        "usr/lib/aarch64-linux-gnu/libbatchdev.so",
    ):
        assert "AArch64" in run("readelf", "-h", root / binary)
    assert files_under(root / f"usr/src/batchdev-{VERSION}") > files_under(CHECKOUT / "driver")

    kernel = kernels.get("arm64")
    tree = tmp_path / "dkms"
    tree.mkdir()
    # Even with trees of its own, DKMS might leave a signing key on this machine.
    confined = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--bind", tmp_path, tmp_path]
    confined += ["--setenv", "TMPDIR", tmp_path, "--setenv", "PATH", "/usr/sbin:/usr/bin"]
    build = ["/usr/sbin/dkms", "build", f"batchdev/{VERSION}", "-k", f"{kernel.release}/aarch64"]
    build += ["--dkmstree", tree, "--sourcetree", root / "usr/src"]
    run(*confined, *build, "--kernelsourcedir", kernel.build_tree.headers)
    [module] = tree.glob(f"batchdev/{VERSION}/{kernel.release}/aarch64/module/batchdev.ko*")
    vermagic = run("/usr/sbin/modinfo", "-F", "vermagic", module).split()
    assert (vermagic[0], vermagic[-1]) == (kernel.release, "aarch64")
