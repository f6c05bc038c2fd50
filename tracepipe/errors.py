"""The failures that users can cause and mend."""

from tracepipe.redaction import without_secrets


class TracepipeError(Exception):
    """A request that cannot be carried out. The message is one line, meant for the user."""

    def __init__(self, message: str) -> None:
        super().__init__(without_secrets(message))


class UnreadableError(TracepipeError):
    """One file cannot be read, or not to its end. The message is a clause that holds no path and no content."""


class NoTraceError(TracepipeError):
    """The inputs could be read, and hold no trace."""
