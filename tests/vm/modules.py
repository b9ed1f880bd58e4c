"""Build a directory of kernel code under build/module/, leaving the sources clean."""

import hashlib
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from . import cache, host
from .errors import HarnessError

DRIVER = host.CHECKOUT / "driver"


@dataclass(frozen=True)
class BuildTree:
    """A kernel's headers, and the root to compile in if the host's compiler won't do."""

    name: str
    headers: Path
    compiler_root: Path | None = None


def build(source: Path, tree: BuildTree, make_arguments: Sequence[str] = ()) -> Path:
    """Build the modules that source's Kbuild names, and return the directory that has them."""
    if not (tree.headers / "Makefile").exists():
        raise HarnessError(f"there are no kernel headers in {tree.headers}")
    source = source.resolve()
    if not any((source / name).exists() for name in ("Kbuild", "Makefile")):
        raise HarnessError(f"{source} has no Kbuild file")
    inside = source.is_relative_to(host.CHECKOUT)
    place = source.relative_to(host.CHECKOUT) if inside else source.name
    output = host.BUILD / "module" / tree.name / place

    with cache.locked(output / ".lock", f"another build of {place}"):
        files = sorted(path for path in source.rglob("*") if path.is_file())
        stamp = output / ".built-from"
        fingerprint = _fingerprint(files, tree, make_arguments)
        if not stamp.exists() or stamp.read_text() != fingerprint:
            host.set_up("module")
            host.say(f"building {place} for {tree.name}")
            stamp.unlink(missing_ok=True)
            _link_sources(files, source, output)
            command = [*_make(tree, source), f"M={output}", *make_arguments, "modules"]
            subprocess.run(command, check=True, env=host.tool_environment(), stdout=sys.stderr)
            stamp.write_text(fingerprint)
    return output


def check(source: Path, tree: BuildTree) -> None:
    """Build apart from the usual output, under sparse, and fail on any warning."""
    strict = ["C=2", "CF=-Wsparse-error", "KCFLAGS=-Werror"]
    build(source, replace(tree, name=f"{tree.name}-check"), strict)


def _fingerprint(files: list[Path], tree: BuildTree, make_arguments: Sequence[str]) -> str:
    # Even with nothing to do, Kbuild would add seconds to every boot.
    inputs = [*files, *sorted(DRIVER.rglob("*.h")), tree.headers / "Makefile"]
    times = [(path, path.stat().st_mtime_ns) for path in inputs]
    return hashlib.sha256(repr((times, list(make_arguments))).encode()).hexdigest()


def _link_sources(files: list[Path], source: Path, output: Path) -> None:
    # Before 6.13, Kbuild can only write next to an external module's sources.
    for link in [path for path in output.rglob("*") if path.is_symlink()]:
        link.unlink()
    for file in files:
        link = output / file.relative_to(source)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(file)


def _make(tree: BuildTree, source: Path) -> list[str]:
    # BTF would need pahole and the kernel's vmlinux.
    make = ["make", "-s", host.make_jobs(), "W=1", "CONFIG_DEBUG_INFO_BTF_MODULES="]
    root = tree.compiler_root
    if root is None:
        return [*make, "-C", str(tree.headers)]
    sandbox = ["bwrap", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for name in ("bin", "etc", "lib", "lib64", "sbin", "usr"):
        sandbox += ["--ro-bind", str(root / name), f"/{name}"]
    for shared in (source, host.CHECKOUT):
        sandbox += ["--bind", str(shared), str(shared)]
    sandbox += ["--clearenv", "--setenv", "PATH", "/usr/bin:/usr/sbin"]
    return [*sandbox, *make, "-C", f"/{tree.headers.relative_to(root)}"]
