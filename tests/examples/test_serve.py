"""The static-file server, as a program, on a Unix socket."""

import http.client
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import CHECKOUT

pytestmark = pytest.mark.host

LONG = bytes(range(256)) * 1000
ANSWERS = {
    "/": (200, b"<p>"),
    "/sub/a%20b.txt?query": (200, b"text"),
    **dict.fromkeys(["/long", "/sub/inside"], (200, LONG)),
    **dict.fromkeys(["/missing", "/sub/", "/long/below", "/" + "x" * 5000], (404, b"")),
    **dict.fromkeys(["/../secret", "/%2e%2e/secret", "/sub%2f..%2f..%2fsecret"], (403, b"")),
    **dict.fromkeys(["//etc/passwd", "/to_file", "/to_parent/secret", "/huge", "/sub"], (403, b"")),
    **dict.fromkeys(["../secret", "/long%00"], (400, b"")),
}


def ask(request):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect("socket")
        # Twice, as a connection is kept open after any request that was understood.
        for _ in range(2):
            connection.sendall(f"{request} HTTP/1.1\r\nHost: here\r\n\r\n".encode())
            response = http.client.HTTPResponse(connection)
            response.begin()
            answer = response.status, response.read()
            if response.status in (400, 501):
                break
        return answer, response.getheader("Content-Type")


def test_serves_what_is_below_its_root_and_nothing_else():
    os.makedirs("root/sub")
    files = {"secret": b"no", "root/index.html": b"<p>", "root/sub/a b.txt": b"text"}
    for name, contents in (files | {"root/long": LONG}).items():
        Path(name).write_bytes(contents)
    os.symlink("../secret", "root/to_file")
    os.symlink("..", "root/to_parent")
    os.symlink("../long", "root/sub/inside")
    with open("root/huge", "wb") as file:
        file.truncate((64 << 20) + 1)

    command = [sys.executable, CHECKOUT / "python/examples/serve.py", "-u", "socket", "root"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline() == b"serving on socket\n"
            assert {target: ask(f"GET {target}")[0] for target in ANSWERS} == ANSWERS
            assert ask("GET /")[1] == "text/html"
            assert ask("PUT /long")[0] == (501, b"")
        finally:
            server.terminate()
        assert server.stderr.read() == b""
