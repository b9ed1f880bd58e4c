"""Whether anything listens for audit events (PEP 578)."""

from .. import _native

# Whether an audit hook exists, in Python or in C. No hook hears the question.
hooked = _native.audit_hooked
