"""Failures that the user can act on. Each message is a plain sentence with the remedy."""


class PannierError(Exception):
    """Shown to the user as it is, without a traceback."""


class ServerError(PannierError):
    """The model server refused a request or broke off."""


class ServerDown(ServerError):
    """Nothing answers at the server's address."""


class UnreadableCall(ServerError):
    """The model wrote a tool call that its server could not parse."""


class NoModel(PannierError):
    """The server runs but has no chat model."""


class PromptTooLong(PannierError):
    """The prompt does not fit the context window."""
