"""What can go wrong, each with a message fit to print."""


class HarnessError(Exception):
    """A kernel, a module or a guest could not be prepared, or a guest misbehaved."""


class GuestLostError(HarnessError):
    """The guest ended without reporting how its command went."""


class GuestTimeoutError(HarnessError):
    """The guest outlived its time limit."""


class KernelWarningError(HarnessError):
    """The guest's kernel logged a warning, an oops, a sanitizer report or a leak."""
