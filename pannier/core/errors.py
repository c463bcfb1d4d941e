"""Failures that the user can act on. Each message is a plain sentence with the remedy."""

from pannier.core.text import printable


class PannierError(Exception):
    """Shown to the user as it is, without a traceback."""

    def __str__(self) -> str:
        return printable(super().__str__())  # it may quote a server, a file or a tool


class ServerError(PannierError):
    """The model server refused a request or broke off."""


class ServerDown(ServerError):
    """Nothing answers at the server's address."""


class Refused(ServerError):
    """The server would not take the request as it stood. `reason` has its own words."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


class UnreadableCall(ServerError):
    """The model wrote a tool call that its server could not parse."""


class NoModel(PannierError):
    """The server runs but has no chat model."""


class PromptTooLong(PannierError):
    """The prompt does not fit the context window."""
