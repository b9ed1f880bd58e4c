"""Recognise trouble in a kernel's log."""

import os
import re

_TROUBLE = re.compile(
    r"WARNING:|\bBUG\b|\bOops\b|UBSAN:|KASAN:|Kernel panic|general protection fault"
    r"|-\[ cut here \]-|INFO: (task .* blocked|rcu.* stall|trying to register non-static key)"
    r"|kmemleak: (\d+ new suspected|Kernel memory leak detector disabled)"
)
# Boot-time remarks on the CPU's mitigations, such as "RETBleed: WARNING: ...".
_HARMLESS = re.compile(r"(RETBleed|Spectre V\d ?|Speculative Return Stack Overflow|ITS): WARNING:")
_LONGEST_RECORD = 8192


def trouble(log: str) -> str:
    """Return the log from its first warning, oops or sanitizer report on; else ''."""
    lines = log.splitlines()
    for number, line in enumerate(lines):
        if _TROUBLE.search(line) and not _HARMLESS.search(line):
            return "\n".join(lines[number:])
    return ""


class Follower:
    """Reads what the running kernel logs from now on."""

    def __init__(self) -> None:
        """Open the log at its end."""
        self._descriptor = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
        os.lseek(self._descriptor, 0, os.SEEK_END)

    def read(self) -> str:
        """Return the messages logged since the last call."""
        messages: list[str] = []
        while True:
            try:
                record = os.read(self._descriptor, _LONGEST_RECORD)
            except BlockingIOError:
                return "".join(messages)
            except BrokenPipeError:  # Overrun; the next read gives the oldest record left.
                continue
            messages.append(record.decode(errors="replace").partition(";")[2])

    def close(self) -> None:
        """Stop following."""
        os.close(self._descriptor)
