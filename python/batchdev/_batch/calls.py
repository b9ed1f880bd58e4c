"""What each kind of op takes and gives."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from .._native import lib
from . import decode

CLEANUP: int = lib.BATCHDEV_OP_CLEANUP
RETRY: int = lib.BATCHDEV_OP_RETRY
ACCEPT_FAILED: int = lib.BATCHDEV_OP_ACCEPT_FAILED
MAY_FAIL: int = lib.BATCHDEV_OP_MAY_FAIL


class OpType(NamedTuple):
    """glue/program.c reads the first three fields.

    `kinds` has a letter for each argument: d a descriptor, i an int, u an unsigned int,
    q a signed 64-bit int, n a size, x any 64 bits, p a path, a an address or the bytes at it,
    and * a column whose items decide. Arguments past the last letter are for the audit event.
    """

    nr: int
    flags: int
    kinds: str
    name: str
    decoder: Callable[[int, memoryview], Any] = decode.integer
    # Which argument is the buffer that the result is read from.
    output: int | None = None
    # The layout of that buffer, if it is a struct. Otherwise the call returns the bytes filled.
    fields: dict[str, tuple[int, int]] | None = None
    # Added on behalf of another op, so the user never holds it.
    hidden: bool = False
    # Not added by Batch.syscall().
    typed: bool = True

    def accepting(self, accept_failed: bool) -> "OpType":
        return self._replace(flags=ACCEPT_FAILED) if accept_failed else self


def _typed(
    name: str,
    kernel_name: str,
    kinds: str,
    decoder: Callable[[int, memoryview], Any] = decode.integer,
    output: int | None = None,
    fields: dict[str, tuple[int, int]] | None = None,
    flags: int = RETRY,
) -> OpType:
    return OpType(getattr(lib, f"__NR_{kernel_name}"), flags, kinds, name, decoder, output, fields)


@cache
def generic(call: str | int, kinds: str, flags: int) -> OpType:
    """Any system call, by name or number."""
    if isinstance(call, str):
        nr = getattr(lib, f"__NR_{call}", None) if call.isidentifier() else None
        if nr is None:
            raise ValueError(f"unknown system call {call!r}")
        return OpType(nr, flags, kinds, call, typed=False)
    if not 0 <= operator.index(call) < lib.BATCHDEV_NR_INLINE:
        raise ValueError(f"{call} is not a system call number")
    return OpType(call, flags, kinds, f"syscall({call})", typed=False)


OPEN = _typed("open", "openat", "dpiu")
CLOSE = _typed("close", "close", "i", decode.nothing, flags=0)
CLOSE_OWN = CLOSE._replace(flags=CLEANUP)
READ = _typed("read", "read", "dxn", decode.raw, 1)
PREAD = _typed("pread", "pread64", "dxnq", decode.raw, 1)
READINTO = _typed("readinto", "read", "dxn")
PREADINTO = _typed("preadinto", "pread64", "dxnq")
WRITE = _typed("write", "write", "dan")
PWRITE = _typed("pwrite", "pwrite64", "danq")
LSEEK = _typed("lseek", "lseek", "dqi", flags=0)
FSYNC = _typed("fsync", "fsync", "d", decode.nothing)
FTRUNCATE = _typed("ftruncate", "ftruncate", "dq", decode.nothing)
FSTAT = _typed("fstat", "fstat", "dx", decode.stat, 1, decode.STAT_FIELDS)
STAT = _typed("stat", "newfstatat", "dpxi", decode.stat, 2, decode.STAT_FIELDS)
STATX = _typed("statx", "statx", "dpiux", decode.statx, 4, decode.STATX_FIELDS)

GETDENTS = _typed("getdents", "getdents64", "dxn", decode.entries, 1)
MKDIR = _typed("mkdir", "mkdirat", "dpu", decode.nothing)
UNLINK = _typed("unlink", "unlinkat", "dpi", decode.nothing)
RMDIR = UNLINK._replace(name="rmdir")
RENAME = _typed("rename", "renameat2", "dpdpu", decode.nothing)
READLINK = _typed("readlink", "readlinkat", "dpxn", decode.text, 2)
READLINK_BYTES = READLINK._replace(decoder=decode.raw)
SYMLINK = _typed("symlink", "symlinkat", "pdp", decode.nothing)
ACCESS = _typed("access", "faccessat", "dpi", decode.nothing)
LINK = _typed("link", "linkat", "dpdpi", decode.nothing)

CHMOD = _typed("chmod", "fchmodat", "dpu", decode.nothing)
FCHMOD = _typed("fchmod", "fchmod", "du", decode.nothing)
CHOWN = _typed("chown", "fchownat", "dpqqi", decode.nothing)
FCHOWN = _typed("fchown", "fchown", "dqq", decode.nothing)
UTIME = _typed("utime", "utimensat", "dpai", decode.nothing)
FUTIME = _typed("futime", "utimensat", "dxai", decode.nothing)
COPY_FILE_RANGE = _typed("copy_file_range", "copy_file_range", "dxdxnu")

MMAP = _typed("mmap", "mmap", "xniidq", flags=0)
MUNMAP = _typed("munmap", "munmap", "xn", decode.nothing, flags=CLEANUP)
MADVISE = _typed("madvise", "madvise", "xni", decode.nothing, flags=0)

SOCKET = _typed("socket", "socket", "iii", flags=0)
CONNECT = _typed("connect", "connect", "dan", decode.nothing)
ACCEPT = _typed("accept", "accept4", "dxxi")
SEND = _typed("send", "sendto", "dani")
RECV = _typed("recv", "recvfrom", "dxni", decode.raw, 1)
SHUTDOWN = _typed("shutdown", "shutdown", "di", decode.nothing, flags=0)

# A last argument that the op itself has no use for makes it depend on another.
LOAD = OpType(lib.BATCHDEV_NR_LOAD, 0, "xnx", "load")
STORE = OpType(lib.BATCHDEV_NR_STORE, 0, "xxnx", "store", decode.nothing)
ADD = OpType(lib.BATCHDEV_NR_ADD, 0, "xx", "add")
SUB = OpType(lib.BATCHDEV_NR_SUB, 0, "xx", "sub")
AND = OpType(lib.BATCHDEV_NR_AND, 0, "xx", "and_")
HIDDEN_ADD = ADD._replace(kinds="xqx", hidden=True)
HIDDEN_STORE = STORE._replace(kinds="xqnx", hidden=True)
HIDDEN_SUB = SUB._replace(hidden=True)
# Program.add_check() makes these two.
CHECK_PASSED = HIDDEN_ADD._replace(name="bounds check")
CHECK_REFUSED = LOAD._replace(name="bounds check", hidden=True)
