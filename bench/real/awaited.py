"""The ways in which asyncio's tasks can read files, for the works that time them."""

import asyncio
import os
import socket
import zlib
from collections.abc import Awaitable, Callable, Iterable
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote

from batchdev import aio

_SERVER = Path(__file__).parents[2] / "python/examples/serve.py"

Read = Callable[[Any], Awaitable[bytes]]


def _read(path: str | int) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def read_in_thread(path: str) -> Awaitable[bytes]:
    return asyncio.to_thread(_read, path)


async def read_with_aiofiles(path: str) -> bytes:
    async with import_module("aiofiles").open(path, "rb") as file:
        contents: bytes = await file.read()
    return contents


def stat_in_thread(path: str) -> Awaitable[os.stat_result]:
    return asyncio.to_thread(os.stat, path)


def _sizes(entries: Iterable[Any]) -> dict[str, int]:
    return {entry.name: entry.stat(follow_symlinks=False).st_size for entry in entries}


async def list_sizes(path: str) -> dict[str, int]:
    return _sizes(await aio.scandir(path, stat=True))


def list_sizes_in_thread(path: str) -> Awaitable[dict[str, int]]:
    return asyncio.to_thread(lambda: _sizes(os.scandir(path)))


def _read_at(path: bytes, *, dir_fd: int, **_limits: object) -> Awaitable[bytes]:
    return asyncio.to_thread(lambda: _read(os.open(path, os.O_RDONLY, dir_fd=dir_fd)))


# Stands in for batchdev.aio in the example server. It does less, as os has no openat2().
IN_THREADS = SimpleNamespace(read_bytes=_read_at)


def in_tasks(call: Callable[[str], Awaitable[Any]], paths: list[str], tasks: int) -> list[Any]:
    """Each task awaits the call for every path of its share, one after another."""
    results: list[Any] = [None] * len(paths)

    async def take_share(first: int) -> None:
        for index in range(first, len(paths), tasks):
            results[index] = await call(paths[index])

    async def take_all() -> None:
        await asyncio.gather(*map(take_share, range(tasks)))

    asyncio.run(take_all())
    return results


def load_server(files: object) -> Any:
    """The example server, making its calls with this in place of batchdev.aio."""
    spec = spec_from_file_location("serve", _SERVER)
    assert spec and spec.loader
    server: Any = module_from_spec(spec)
    spec.loader.exec_module(server)
    server.aio = files
    return server


def fetch_all(server: Any, top: str, paths: list[str], clients: int) -> list[list[int]]:
    """Each client asks for its share over a socket pair. All run in the server's loop."""

    async def ask(share: list[str]) -> list[int]:
        near, far = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=near)
        served = await asyncio.open_connection(sock=far)
        serving = asyncio.create_task(server.converse(root, *served))
        checksums = []
        for path in share:
            writer.write(f"GET {quote(path.removeprefix(top))} HTTP/1.1\r\n\r\n".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), head
            checksums.append(zlib.crc32(await reader.readexactly(int(head.split()[-1]))))
        writer.close()
        await serving
        return checksums

    async def ask_all() -> None:
        answers.extend(await asyncio.gather(*(ask(paths[n::clients]) for n in range(clients))))

    answers: list[list[int]] = []
    root = os.open(top, os.O_PATH)
    asyncio.run(ask_all())
    os.close(root)
    return answers
