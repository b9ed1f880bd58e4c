"""Stop the threads that tasks await, before the interpreter is taken apart under them."""

import atexit
import os
import time
from typing import Protocol

# A call that is merely under way gets this long to end by itself.
GRACE_SECONDS = 0.05
# A call that no signal can end must not keep the process from exiting.
MOST_SECONDS = 1
# A signal that lands just before a call blocks does not end it, so signals keep coming.
SIGNAL_SECONDS = 0.002


class Stoppable(Protocol):
    # Its loop is then not told: a daemon thread's would only print the failure.
    is_abandoned: bool

    def stop(self) -> None: ...


# Each leaves this as the last thing that its thread does.
running: set[Stoppable] = set()


def _stop_all() -> None:
    start, left = time.monotonic(), running.copy()
    while (left := left & running) and (waited := time.monotonic() - start) < MOST_SECONDS:
        for each in left if waited > GRACE_SECONDS else ():
            each.is_abandoned = True
            each.stop()
        time.sleep(SIGNAL_SECONDS)


atexit.register(_stop_all)
os.register_at_fork(after_in_child=running.clear)
