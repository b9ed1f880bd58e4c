"""`python -m batchdev`, which becomes the package's own copy of the native command."""

import os
import signal
import sys

# Python ignores these from its start, and the command would inherit that.
for number in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(number, signal.SIG_DFL)
os.execv(f"{os.path.dirname(__file__)}/_command/batchdev", ["batchdev", *sys.argv[1:]])
