"""Running the commands that a user would."""

import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def run(*command, **options):
    """Return what a command prints, which must succeed."""
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


def make(*words, cwd=CHECKOUT, **options):
    return run("make", "-s", "--no-print-directory", *words, cwd=cwd, **options)


def files_under(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}
