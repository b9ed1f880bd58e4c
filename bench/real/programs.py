"""The programs that the jobs are measured against, installed into the cache on first use."""

import shutil
import subprocess
from pathlib import Path

from tests.vm import cache, host

_CARGO = ("cargo", "install", "--quiet", "--locked")
_CONDA = ("micromamba", "create", "--quiet", "--yes", "--channel=conda-forge")

# Each command lacks only the directory to install into. Debian 12's fd is two major versions old.
_INSTALLERS = {
    "diskus": (*_CARGO, "diskus@0.9.0", "--root"),
    "cpz": (*_CARGO, "cpz@3.2.1", "--root"),
    "rmz": (*_CARGO, "rmz@3.2.1", "--root"),
    "fd": (*_CONDA, "fd-find=10", "--prefix"),
    "rg": (*_CONDA, "ripgrep", "--prefix"),
}


def _install(name: str) -> Path | None:
    def fill(directory: Path) -> None:
        command = [*_INSTALLERS[name], str(directory / "root")]
        subprocess.run(command, check=True, env=host.tool_environment(), stdout=subprocess.DEVNULL)

    try:
        return cache.entry(f"rival-{name}", fill) / "root/bin" / name
    except (OSError, subprocess.CalledProcessError) as error:
        host.say(f"{name} will be absent: {error}")
        return None


def find() -> dict[str, Path]:
    """Return those that are on the PATH or can be installed."""
    found = {name: shutil.which(name) or _install(name) for name in _INSTALLERS}
    return {name: Path(path) for name, path in found.items() if path}
