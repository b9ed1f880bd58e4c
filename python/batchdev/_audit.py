"""Whether anything listens for audit events (PEP 578)."""

from . import _native


def hooked() -> bool:
    """Whether an audit hook exists, in Python or in C. No hook hears the question."""
    return _native.audit_hooked()
