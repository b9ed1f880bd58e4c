"""The files that a job starts with, a record of what is there, and who may open it."""

import errno
import os
import random
import shutil
import stat
import struct
from itertools import product
from typing import NamedTuple

OWNER, GUEST, STRANGER, TEAM = 4001, 4002, 4003, 4004
ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
_USER_OBJ, _USER, _GROUP_OBJ, _MASK, _OTHER = 0x01, 0x02, 0x04, 0x10, 0x20
_ENTRY = struct.Struct("<HHi")
# Times before this were given to a file, and those after it come from the clock.
_LATEST_STAMP_NS = 10**18


def _acl(owner, guest, group, other):
    tags = _USER_OBJ, _USER, _GROUP_OBJ, _MASK, _OTHER
    entries = zip(tags, (owner, guest, group, guest | group, other), strict=True)
    packed = (_ENTRY.pack(tag, bits, GUEST if tag == _USER else -1) for tag, bits in entries)
    return struct.pack("<I", 2) + b"".join(packed)


class Entry(NamedTuple):
    mode: int
    # A file's contents or a link's target.
    data: bytes | str | None = None
    ids: tuple[int, int] = (os.geteuid(), os.getegid())
    xattrs: tuple[tuple[str, bytes], ...] = ()
    mtime_ns: int | None = None
    links: int = 1

    @property
    def contents(self):
        return stat.S_IFMT(self.mode), self.data


def directory(mode=0o755):
    return Entry(stat.S_IFDIR | mode)


def link(target):
    return Entry(stat.S_IFLNK | 0o777, target)


# It would let a guest and everyone else into whatever is made in it.
INVITING = directory()._replace(xattrs=((DEFAULT_ACL, _acl(7, 7, 7, 5)),))
# Only root can give files away.
_THEIRS = {"ids": (OWNER, TEAM)} if os.geteuid() == 0 else {}
PLAIN = Entry(stat.S_IFREG | 0o644)
PRIVATE = Entry(stat.S_IFREG | 0o600, xattrs=(("user.note", b"kept"),))
SET_ID = Entry(stat.S_IFREG | 0o6750, **_THEIRS)
# The mask shows as the group's bits, though the group itself may do nothing.
WITH_ACL = Entry(stat.S_IFREG | 0o660, xattrs=((ACL, _acl(6, 6, 0, 0)),), **_THEIRS)


def files(parent, kind, count=1):
    """All the files of one directory have the same rights, so a temporary file's are known too."""
    return {parent: directory()} | {f"{parent}/{number}": kind for number in range(count)}


def data_for(name, seed):
    generator = random.Random(f"{seed} {name}")
    return generator.randbytes(generator.randrange(4000, 9000))


def filled(layout, seed):
    """Give each entry a time, and each file contents, that no other has."""
    return {
        path: entry._replace(
            data=data_for(path, seed) if entry.contents == (stat.S_IFREG, None) else entry.data,
            mtime_ns=random.Random(f"{seed} {path}").randrange(_LATEST_STAMP_NS),
        )
        for path, entry in layout.items()
    }


def build(layout):
    """Make the current directory hold just this. An entry with 2 links gets PATH.twin too."""
    for name in os.listdir():
        shutil.rmtree(name)
    for path, entry in layout.items():
        if stat.S_ISDIR(entry.mode):
            os.mkdir(path)
        elif stat.S_ISLNK(entry.mode):
            os.symlink(entry.data, path)
        else:
            _write(path, entry.data)
            if entry.links > 1:
                os.link(path, f"{path}.twin")
    for path, entry in layout.items():
        if not stat.S_ISLNK(entry.mode):
            os.chown(path, *entry.ids)
            os.chmod(path, stat.S_IMODE(entry.mode))
        for name, value in entry.xattrs:
            try:
                os.setxattr(path, name, value)
            except OSError as error:
                # A tmpfs has had these only since Linux 6.6.
                if error.errno != errno.EOPNOTSUPP or not name.startswith("user."):
                    raise
        os.utime(path, ns=(entry.mtime_ns, entry.mtime_ns), follow_symlinks=False)


def _write(path, data):
    """Zeros at the start become a hole."""
    fd = os.open(path, os.O_WRONLY | os.O_CREAT)
    rest = data.lstrip(b"\0")
    os.pwrite(fd, rest, len(data) - len(rest))
    os.close(fd)


def snapshot(top=""):
    found = {}
    for name in os.listdir(top or "."):
        path = top + name
        status, data, links = os.lstat(path), None, 1
        if stat.S_ISDIR(status.st_mode):
            found |= snapshot(path + "/")
        elif stat.S_ISLNK(status.st_mode):
            data = os.readlink(path)
        else:
            fd = os.open(path, os.O_RDONLY)
            data, links = os.read(fd, status.st_size), status.st_nlink
            os.close(fd)
        names = sorted(os.listxattr(path, follow_symlinks=False))
        xattrs = tuple((name, os.getxattr(path, name, follow_symlinks=False)) for name in names)
        mtime = status.st_mtime_ns if status.st_mtime_ns < _LATEST_STAMP_NS else None
        ids = status.st_uid, status.st_gid
        found[path] = Entry(status.st_mode, data, ids, xattrs, mtime, links)
    return found


def _allowed(entry, user, group):
    """The rwx bits of someone who is not the owner, by the rules of acl(5)."""
    group_bits = mask = entry.mode >> 3 & 7
    for tag, bits, who in _ENTRY.iter_unpack(dict(entry.xattrs).get(ACL, b"")[4:]):
        if tag == _USER and who == user:
            return bits & mask
        if tag == _GROUP_OBJ:
            group_bits = bits & mask
    return group_bits if group == entry.ids[1] else entry.mode & 7


def rights(tree, path):
    """Each (user, group, "r" or "w") that can open this file, by way of its directories."""
    found = set()
    for user, group in product((GUEST, STRANGER), (TEAM, os.getegid(), STRANGER)):
        bits, parent = _allowed(tree[path], user, group), path
        while parent := os.path.dirname(parent):
            bits *= _allowed(tree[parent], user, group) & 1
        found |= {(user, group, right) for right, bit in (("r", 4), ("w", 2)) if bits & bit}
    return found
