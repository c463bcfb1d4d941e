"""What a running turn tells those who watch it."""

from dataclasses import dataclass, field
from typing import Literal

from pannier.core.messages import Call, new_id

Decision = Literal["deny", "once", "chat"]


@dataclass(frozen=True)
class Wrote:
    text: str


@dataclass(frozen=True)
class Thought:
    text: str


@dataclass(frozen=True)
class CallChanged:
    call: Call  # a copy, as it was at that moment


@dataclass(frozen=True)
class Noticed:
    text: str


@dataclass(frozen=True)
class Working:
    """What the turn is busy with while nothing else shows."""

    text: str


@dataclass(frozen=True)
class Asked:
    """The turn waits for leave to run a call, or to send the chat to a host off this machine."""

    call: Call | None = None
    host: str = ""
    id: str = field(default_factory=new_id)


@dataclass(frozen=True)
class Finished:
    pass


Event = Wrote | Thought | CallChanged | Noticed | Working | Asked | Finished
