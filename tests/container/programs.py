"""Print where Podman and systemd are unpacked. Installed, they would start services on the host."""

import shutil

from tests.vm import cache, debian

PODMAN = ["podman", "crun", "conmon", "golang-github-containers-common"]
SYSTEMD = ["systemd", "libsystemd-shared"]


def _unpack(directory):
    with debian.apt() as apt:
        apt.unpack(PODMAN + SYSTEMD, directory)
    # A guest takes only usr, to which its own /bin and /lib are links.
    for name in ("bin", "lib"):
        shutil.copytree(
            directory / name, directory / "usr" / name, symlinks=True, dirs_exist_ok=True
        )


if __name__ == "__main__":
    print(cache.entry("podman-and-systemd", _unpack))
