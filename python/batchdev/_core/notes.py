"""Say where an error or a warning arose."""

import sys


def add_note(error: Exception, note: str) -> None:
    """The error keeps its type."""
    if sys.version_info >= (3, 11):
        error.add_note(note)
    # Python 3.10 shows no notes, so it goes in the text.
    elif isinstance(error, OSError):
        error.strerror = f"{error.strerror} ({note})"
    elif isinstance(error, UnicodeEncodeError):
        error.reason = f"{error.reason} ({note})"
    else:
        error.args = (f"{error} ({note})",)


def warn(message: str, category: type[Warning]) -> None:
    """The warning names the line that called into this package."""
    import warnings

    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("batchdev."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
