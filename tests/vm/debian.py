"""Fetch packages from the machine's apt sources without installing them."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from . import host
from .errors import HarnessError

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


class Apt:
    """Apt with package lists of its own: fresh ones, which take no privilege to update."""

    def __init__(self, state: Path, source: str | None, architecture: str | None) -> None:
        """Fetch into the empty directory state the machine's lists, or one sources.list line's."""
        self._state = state
        (state / "lists/partial").mkdir(parents=True)
        self._options = [
            f"-oDir::State::Lists={state}/lists",
            f"-oDir::Cache={state}",
            "-oAPT::Sandbox::User=root",
        ]
        if source:
            (state / "sources.list").write_text(f"{source}\n")
            self._options += [
                f"-oDir::Etc::SourceList={state}/sources.list",
                "-oDir::Etc::SourceParts=-",
            ]
        if architecture:
            self._options += [
                f"-oAPT::Architecture={architecture}",
                f"-oAPT::Architectures={architecture}",
            ]
        if source or architecture:
            self._options.append(f"-oDir::State::status={os.devnull}")
        # An unrelated source may be unreachable. If ours is, the next step says so.
        subprocess.run(["apt-get", *self._options, "-qq", "update"], check=False)

    def dependencies(self, package: str, prefix: str | tuple[str, ...]) -> list[str]:
        """Return the package's direct dependencies whose names start with prefix."""
        names = re.findall(r"Depends: (\S+)", self._output("apt-cache", "depends", package))
        if found := [name for name in names if name.startswith(prefix)]:
            return found
        raise HarnessError(f"apt does not offer {package}; is bookworm-security among its sources?")

    def with_dependencies(self, packages: Sequence[str]) -> list[str]:
        """Return all that apt would install for the packages' sake."""
        plan = self._output("apt-get", "-s", "--no-install-recommends", "install", *packages)
        return re.findall(r"^Inst (\S+)", plan, re.MULTILINE)

    def mirror(self) -> str:
        """Return the address of the main Debian archive."""
        selection = ["--format", "$(REPO_URI)", "Label: Debian", "Codename: bookworm"]
        if addresses := self._output("apt-get", "indextargets", *selection).split():
            return addresses[0]
        raise HarnessError("apt has no source for Debian 12's main archive")

    def unpack(self, packages: Sequence[str], directory: Path) -> None:
        """Extract the packages' files into directory."""
        self._output("apt-get", "-qq", "download", *packages)
        for archive in self._state.glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", archive, directory], check=True)
            archive.unlink()

    def _output(self, program: str, *arguments: str) -> str:
        command = [program, *self._options, *arguments]
        return subprocess.check_output(command, cwd=self._state, text=True)


@contextmanager
def apt(source: str | None = None, architecture: str | None = None) -> Iterator[Apt]:
    """Provide an Apt whose lists are discarded afterwards, by default for the machine's CPU."""
    if not host.is_debian_12():
        raise HarnessError("this needs Debian 12's kernel packages; elsewhere use KERNEL=host")
    with tempfile.TemporaryDirectory() as state:
        yield Apt(Path(state), source, architecture)


@contextmanager
def archive(suite: str) -> Iterator[Apt]:
    """Provide an Apt for any suite on the machine's mirror."""
    host.set_up("archive-keys")
    with apt() as own:
        mirror = own.mirror()
    with apt(f"deb [signed-by={KEYRING}] {mirror} {suite} main") as other:
        yield other
