"""The errors that users can cause and fix."""

from tracepipe.redaction import without_secrets


class TracepipeError(Exception):
    """A request that cannot be carried out. The message is one line, meant for the user."""

    def __init__(self, message: str) -> None:
        super().__init__(without_secrets(message))


class UnreadableError(TracepipeError):
    """A file cannot be read, or cannot be read to its end.

    The message is a clause such as "it is empty". It holds neither the file's path nor any of its content.
    """


class NoTraceError(TracepipeError):
    """The inputs could be read, but they hold no trace."""
