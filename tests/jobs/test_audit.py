"""Jobs and trees raise the audit events (PEP 578) of their namesakes."""

import subprocess
import sys
from pathlib import Path


def test_events_carry_the_paths_and_a_hook_can_refuse(backend):
    subprocess.run([sys.executable, Path(__file__).with_name("audited.py")], check=True)
