"""Errors whose messages are written for the user."""


class CaselightError(Exception):
    """Says what happened and what to do. The window and the command line show it as it is."""


class InputError(CaselightError):
    """A file or a value cannot be used. The message names it and the cause."""


class MissingError(CaselightError):
    """The case lacks something that a result needs. The message says what to add."""


class UnavailableError(CaselightError):
    """Something outside the case is absent for now, such as an encoder with no network."""


class CancelledError(Exception):
    """The user stopped the work."""
