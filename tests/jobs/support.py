"""The standard library as the reference, and what else the tests of the jobs share."""

import os
import resource
import threading
from contextlib import contextmanager

FIELDS = [name for name in dir(os.stat_result) if name.startswith("st_")]


def plain(result):
    """A form in which errors, and every field of a stat result, can be compared."""
    if isinstance(result, OSError):
        return type(result), result.errno, result.strerror, result.filename
    if isinstance(result, os.stat_result):
        return tuple(result), [getattr(result, name) for name in FIELDS]
    return result


def loop(function, items):
    results = []
    for item in items:
        try:
            results.append(function(item))
        except OSError as error:
            results.append(plain(error))
    return [plain(result) for result in results]


def job(function, *args, **options):
    return [plain(result) for result in function(*args, **options, return_exceptions=True)]


def read(path):
    with open(path, "rb") as file:
        return file.read()


def write(path, data=b""):
    with open(path, "wb") as file:
        return file.write(data)


def make_files(count, directory="many"):
    os.mkdir(directory)
    paths = [f"{directory}/{number}" for number in range(count)]
    for path in paths:
        fd = os.open(path, os.O_WRONLY | os.O_CREAT)
        os.write(fd, path.encode())
        os.close(fd)
    return paths


def pattern(size):
    return (bytes(range(251)) * (size // 251 + 1))[:size]


def open_descriptors():
    # The listing's own descriptor is gone by the time that it is looked for.
    return {fd for fd in os.listdir("/proc/self/fd") if os.path.lexists(f"/proc/self/fd/{fd}")}


@contextmanager
def soft_limit(kind, value):
    before = resource.getrlimit(kind)
    resource.setrlimit(kind, (value, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, before)


def free_descriptors(count):
    """Let the process open just this many more."""
    probes = [os.open(os.devnull, os.O_RDONLY) for _ in range(count)]
    for fd in probes:
        os.close(fd)
    return soft_limit(resource.RLIMIT_NOFILE, max(probes) + 1)


@contextmanager
def meanwhile(function):
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    yield
    thread.join()


@contextmanager
def busy_thread():
    ended = threading.Event()

    def spin():
        while not ended.is_set():
            pass

    with meanwhile(spin):
        try:
            yield
        finally:
            ended.set()
