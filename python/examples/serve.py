"""Serve the files below a directory over HTTP, to this machine only.

    serve.py [-p PORT | -u SOCKET] DIRECTORY

Each connection's task makes its own calls, and batchdev.aio gathers them. The kernel refuses any
path that leaves the directory, by ".." or by a symbolic link, whoever changes it meanwhile.
"""

import argparse
import asyncio
import contextlib
import errno
import mimetypes
import os
from functools import partial
from http import HTTPStatus
from urllib.parse import unquote_to_bytes

from batchdev import aio

# A file is read whole, so each connection may hold this much.
MOST_BYTES = 64 << 20
IDLE_SECONDS = 60
# For a stalled mount, or a FIFO.
READ_SECONDS = 10
REFUSALS = errno.EACCES, errno.EPERM, errno.EXDEV, errno.EISDIR, errno.EFBIG


async def fetch(root: int, target: bytes) -> tuple[bytes, bytes]:
    """The path and the contents of the file that a request names."""
    wanted = unquote_to_bytes(target.partition(b"?")[0])
    if not wanted.startswith(b"/") or b"\0" in wanted:
        raise ValueError(target)
    path = wanted[1:] + b"index.html" * wanted.endswith(b"/")
    reading = aio.read_bytes(path, dir_fd=root, max_size=MOST_BYTES, beneath=True)
    return path, await asyncio.wait_for(reading, READ_SECONDS)


async def respond(root: int, request: bytes) -> tuple[HTTPStatus, str, bytes]:
    try:
        method, target, _version = request.partition(b"\r\n")[0].split()
        if method != b"GET":
            return HTTPStatus.NOT_IMPLEMENTED, "text/plain", b""
        path, body = await fetch(root, target)
    except ValueError:
        return HTTPStatus.BAD_REQUEST, "text/plain", b""
    except asyncio.TimeoutError:
        return HTTPStatus.SERVICE_UNAVAILABLE, "text/plain", b""
    except OSError as error:
        status = HTTPStatus.FORBIDDEN if error.errno in REFUSALS else HTTPStatus.NOT_FOUND
        return status, "text/plain", b""
    suffix = os.fsdecode(os.path.splitext(path)[1]).lower()
    return HTTPStatus.OK, mimetypes.types_map.get(suffix, "application/octet-stream"), body


async def converse(root: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    gone = asyncio.IncompleteReadError, asyncio.LimitOverrunError, ConnectionError
    with contextlib.closing(writer), contextlib.suppress(*gone):
        while True:
            idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, writer.close)
            try:
                request = await reader.readuntil(b"\r\n\r\n")
            finally:
                idle.cancel()
            status, kind, body = await respond(root, request)
            head = f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: {kind}\r\n"
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            await writer.drain()
            # Such a request may have a body, which would be taken for the next request.
            if status in (HTTPStatus.NOT_IMPLEMENTED, HTTPStatus.BAD_REQUEST):
                return


async def main() -> None:
    parser = argparse.ArgumentParser(description="Serve a directory's files to this machine.")
    parser.add_argument("-p", "--port", type=int, default=8000, help="on 127.0.0.1; 0 for any")
    parser.add_argument("-u", "--unix", metavar="SOCKET", help="listen here instead")
    parser.add_argument("directory")
    arguments = parser.parse_args()
    if not os.path.isdir(arguments.directory):
        parser.error(f"{arguments.directory} is not a directory")

    handler = partial(converse, os.open(arguments.directory, os.O_PATH | os.O_DIRECTORY))
    if arguments.unix:
        server = await asyncio.start_unix_server(handler, arguments.unix)
    else:
        server = await asyncio.start_server(handler, "127.0.0.1", arguments.port)
    print("serving on", server.sockets[0].getsockname(), flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(main())
