"""Say where an error arose, without changing its type."""

import sys


def add_note(error: Exception, note: str) -> None:
    if sys.version_info >= (3, 11):
        error.add_note(note)
    # Python 3.10 shows no notes, so it goes in the text.
    elif isinstance(error, OSError):
        error.strerror = f"{error.strerror} ({note})"
    elif isinstance(error, UnicodeEncodeError):
        error.reason = f"{error.reason} ({note})"
    else:
        error.args = (f"{error} ({note})",)
