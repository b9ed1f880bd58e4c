"""The faults that each system call can really meet, on a disk, a network's mount or FUSE."""

import os
import re
import stat

from batchdev._native import lib

# A name in capitals is an errno. With "+" it lasts: each later call that can give it does so.
KILL, SHORT = "kill", "short"
_LOOK = ("EIO", "EINTR")
_GROW = (*_LOOK, "ENOSPC", "ENOSPC+")
_NO_DESCRIPTOR = ("EMFILE", "EMFILE+")

# For each call: which argument is its descriptor, which is its path, and its faults on a file.
_ROWS = [
    ("read pread64", 0, None, (*_LOOK, SHORT)),
    ("write pwrite64", 0, None, (*_GROW, SHORT)),
    ("copy_file_range", 2, None, (*_GROW, SHORT)),
    ("fsync fdatasync fsetxattr ioctl fallocate", 0, None, _GROW),
    ("close fstat fstatfs getdents64 lseek ftruncate fchmod fchown", 0, None, _LOOK),
    ("fgetxattr flistxattr fremovexattr", 0, None, _LOOK),
    ("fcntl dup sendto", 0, None, ()),
    ("openat openat2 newfstatat statx readlinkat faccessat faccessat2", 0, 1, _LOOK),
    ("unlinkat fchmodat fchownat utimensat listxattrat", 0, 1, _LOOK),
    ("mkdirat mknodat", 0, 1, _GROW),
    ("symlinkat", 1, 2, _GROW),
    ("linkat renameat renameat2", 2, 3, _GROW),
    ("getxattr lgetxattr listxattr llistxattr removexattr lremovexattr", None, 0, _LOOK),
    ("statfs readlink chmod", None, 0, _LOOK),
    ("setxattr lsetxattr", None, 0, _GROW),
    ("rename", None, 1, _GROW),
    ("clone clone3 eventfd2", None, None, ()),
]
# These touch no file, and give none of our errors. Any call that is in neither list is an error.
_OTHERS = """
    brk mmap munmap mremap mprotect madvise futex exit rseq set_robust_list sched_yield
    rt_sigaction rt_sigprocmask rt_sigreturn tgkill getpid gettid getuid geteuid getgid getegid
    getgroups capget getrandom prlimit64 getrusage sched_getaffinity sched_setaffinity getcpu prctl
    clock_gettime clock_nanosleep nanosleep poll ppoll restart_syscall getcwd umask
    socketpair getsockname recvfrom
"""
_TABLE = {name: row for names, *row in _ROWS for name in names.split()}
NAMES = {getattr(lib, f"__NR_{name}", None): name for name in [*_TABLE, *_OTHERS.split()]}
# It is newer than most headers.
NAMES[465] = "listxattrat"
COUNT_AT = {"read": 2, "pread64": 2, "write": 2, "pwrite64": 2, "copy_file_range": 4}
WRITES = ("write", "pwrite64", "copy_file_range")
FLUSHES = ("close", "fsync", "fdatasync")
_RANDOM_PART = re.compile(
    r"(?<=\.tmp)\w+|(?<=/#)\d+|(?<=\[)\d+|(?<=^/proc/)\d+|(?<=/fd/)\d+|(?<=/task/)\d+"
)


class Call:
    """A call at which a thread has stopped. `path` is its file, from the current directory."""

    def __init__(self, thread, name, args):
        self.thread, self.name, self.args = thread, name, args
        fd_at, path_at, self._faults = _TABLE[name]
        fd = lib.AT_FDCWD if fd_at is None else (args[fd_at] + 2**31) % 2**32 - 2**31
        self.link = f"/proc/{thread}/cwd" if fd == lib.AT_FDCWD else f"/proc/{thread}/fd/{fd}"
        path = os.readlink(self.link) if os.path.lexists(self.link) else "(closed)"
        if path_at is not None and args[path_at]:
            path = os.path.join(path, self._string(args[path_at]))
        self.path = _RANDOM_PART.sub("", os.path.normpath(path).replace(os.getcwd(), ".", 1))

    @staticmethod
    def can_fail(name):
        return name in _TABLE

    def _string(self, address):
        memory = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.fsdecode(os.pread(memory, 512, address).partition(b"\0")[0])
        finally:
            os.close(memory)

    def faults(self, is_dirty):
        """is_dirty says that the file has data that no flush has yet delivered."""
        name, args = self.name, self.args
        faults = self._faults if self.path.startswith(".") or "/fd/" in self.path else ()
        if name in ("openat", "openat2", "dup", "eventfd2"):
            makes = args[2] & os.O_CREAT or args[2] & os.O_TMPFILE == os.O_TMPFILE
            faults = (_GROW if faults and name == "openat" and makes else faults) + _NO_DESCRIPTOR
        elif name == "fcntl" and args[1] in (0, 1030):  # F_DUPFD, F_DUPFD_CLOEXEC
            faults = _NO_DESCRIPTOR
        elif name in ("clone", "clone3"):
            faults = ("EAGAIN",)
        elif name == "sendto":
            faults = ("EAGAIN", "ENOBUFS")
        elif name == "lseek" and args[2] not in (os.SEEK_DATA, os.SEEK_HOLE):
            faults = ()
        elif name == "close" and faults:
            is_file = stat.S_ISREG(os.stat(self.link).st_mode)
            is_opened = os.lstat(self.link).st_mode & 0o600  # and not O_PATH
            faults = _GROW if is_dirty else _LOOK if is_file and is_opened else ()
        return (*faults, KILL)
