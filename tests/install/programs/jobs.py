"""Run jobs with the installed package in the current directory, and check them with `os`."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import batchdev
import batchdev.aio

assert batchdev.__file__.startswith(sys.prefix), batchdev.__file__

contents = {f"tree/{n % 7}/{n}": os.urandom(n * 11) for n in range(600)}
paths = list(contents)
for path, data in contents.items():
    os.makedirs(os.path.dirname(path), exist_ok=True)
    Path(path).write_bytes(data)

assert batchdev.read_many(paths, threads=2) == list(contents.values())
assert list(batchdev.stat_many(paths)) == [os.stat(path) for path in paths]
walked = [(directory, sorted(names)) for directory, names, _ in batchdev.walk("tree")]
assert walked == [(directory, sorted(dirs + files)) for directory, dirs, files in os.walk("tree")]
assert asyncio.run(batchdev.aio.read_many(paths)) == list(contents.values())

batchdev.copytree("tree", "copy")
assert [Path("copy" + path[4:]).read_bytes() for path in paths] == list(contents.values())
batchdev.rmtree("copy")
assert not os.path.exists("copy")

batch = batchdev.Batch()
fd = batch.open(paths[-1], os.O_RDONLY)
start = batch.read(fd, 4)
batch.close(fd)
pid = batch.syscall("getpid")
batch.run()
assert (start.result(), pid.result()) == (contents[paths[-1]][:4], os.getpid())

shutil.rmtree("tree")
print(os.uname().machine, batchdev.backend())
