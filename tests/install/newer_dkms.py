"""Print where Debian 13's DKMS is unpacked. Debian 12's is the one that is installed."""

from tests.vm import cache, debian


def _unpack(directory):
    with debian.archive("trixie") as apt:
        apt.unpack(["dkms"], directory)


if __name__ == "__main__":
    print(cache.entry("dkms-trixie", _unpack))
