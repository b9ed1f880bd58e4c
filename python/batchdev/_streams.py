"""Standard streams that fail as C's do: a write never raises, and the error waits for the end."""

import io
import os
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class Output(io.RawIOBase):
    """Stands in for sys.stdout or sys.stderr, which is None if it was closed at the start."""

    name = "<output>"

    def __init__(self, stream: TextIO | None) -> None:
        # The number of a closed stream may come to be another file's.
        self._fd = stream.fileno() if stream else -1
        self.error: OSError | None = None
        encoding, errors = (stream.encoding, stream.errors) if stream else (None, "replace")
        self.text = io.TextIOWrapper(self, encoding, errors, write_through=True)

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return os.isatty(self._fd)

    def write(self, data: "ReadableBuffer") -> int:
        rest = whole = memoryview(data)
        try:
            while rest:
                rest = rest[os.write(self._fd, rest) :]
        except OSError as error:
            self.error = self.error or error
        return len(whole)
