"""What a chat is made of. These records are stored as JSON, so a renamed field needs a migration."""

import time
import uuid
from typing import Any, Literal

from pydantic import BaseModel, Field

from pannier.core.outputs import Output
from pannier.core.settings import Settings

Status = Literal["running", "done", "length", "stopped", "error"]
CallStatus = Literal["pending", "waiting", "running", "ok", "error", "denied"]
CallOrigin = Literal["native", "guided", "recovered", "retried", "manual", "served"]
# Whether the user was asked, and their answer. "chat" allows the tool for the rest of the chat.
Approval = Literal["", "once", "chat", "deny"]

# Stored requests hold these two, and are searched for them.
PINS_HEADING, PIN_SOURCE = "Pinned, to keep in mind:", "A pin"
OUTCOME_UNKNOWN = "Outcome unknown: it may have taken effect, or may yet. Do not call it again; tell the user to check."


def new_id() -> str:
    return uuid.uuid4().hex[:16]


class Call(BaseModel):
    """One tool call and its result."""

    id: str = Field(default_factory=lambda: f"call_{new_id()}")
    name: str
    arguments: dict[str, Any] = {}  # as the tool gets them, once the gate has repaired them
    origin: CallOrigin = "native"
    status: CallStatus = "pending"
    result: str = ""  # as the model got it; the tool log keeps the whole
    repairs: list[str] = []
    seconds: float = 0
    excerpt: bool = False  # the result was cut to fit the window
    outputs: list[Output] = []  # shown to the user under the step
    approval: Approval = ""

    def settle(self, *, writes: bool = True, is_copy: bool = False) -> bool:
        """Gives a result to a call that Stop or a crash left without one, and says whether it was such a call."""
        if is_copy and self.status in ("pending", "waiting", "running"):  # the original may go on
            self.status, self.result = "error", "The chat was copied before this call ended; its outcome is unknown."
        elif self.status in ("pending", "waiting"):
            self.status, self.result = "denied", f"{self.name} did not run, as the reply was stopped."
        elif self.status == "running":
            told = f"Error: {self.name} was stopped while it ran. {OUTCOME_UNKNOWN * writes}"
            self.status, self.result = "error", told.strip()
        else:
            return False
        return True


class Round(BaseModel):
    """Calls that the model made together, and what it wrote before them."""

    text: str = ""
    thinking: str = ""
    calls: list[Call] = []
    opaque: dict[str, Any] = {}  # what the model's service wants back with these calls, such as a signature


class Note(BaseModel):
    """Text placed beside the question. It is stored so that later prompts repeat it exactly."""

    source: Literal["recalled", "attached"]
    label: str  # for the user: where the text came from, and whether it is all or a part
    text: str  # for the model; empty if there is only something to tell the user
    images: list[str] = []  # ids of attached images
    chat_id: str = ""  # of the other chat that it quotes; the quote goes when that chat is erased


class Attachment(BaseModel):
    id: str
    name: str


class Usage(BaseModel):
    prompt_tokens: int = 0  # of the turn's last request, cached tokens included
    reply_tokens: int = 0  # of all its requests
    write_seconds: float = 0
    first_token_seconds: float | None = None
    seconds: float = 0

    @property
    def tokens_per_second(self) -> float:
        return self.reply_tokens / self.write_seconds if self.write_seconds else 0


class Figure(BaseModel):
    """A number, code or name in an answer, and where it came from."""

    start: int  # in the reply's text
    end: int
    source: str = ""  # such as "Result of get_order"; empty if it stands nowhere, and so is unsupported
    quote: str = ""  # the words around it there


class ModeData(BaseModel):
    """What the calling mode needs to give a turn to the model again exactly as it first read it."""

    hint: str = ""  # words added to the turn's last request
    offered: list[str] = []  # the tools chosen for this turn, if not all fitted

    def __bool__(self) -> bool:
        return bool(self.hint or self.offered)


class Message(BaseModel):
    """A node in a chat's tree. A reply holds its own tool calls, so no cut can part a call from its result."""

    id: int = 0  # set by the store; grows along every branch
    chat_id: str
    parent_id: int | None = None
    role: Literal["user", "assistant"]
    text: str = ""
    status: Status = "done"
    created: float = Field(default_factory=time.time)

    # Of a question:
    sent: str | None = None  # what the model gets, if a template made that differ from what was typed
    attachments: list[Attachment] = []

    # Of a reply:
    settings: Settings | None = None
    mode: str = ""
    remote_host: str = ""
    notes: list[Note] = []
    rounds: list[Round] = []
    thinking: str = ""
    notices: list[str] = []  # what Pannier did that the user could not otherwise see
    remarks: list[str] = []  # the same, where the user need not act on it; Inspect shows these
    figures: list[Figure] = []
    error: str = ""
    usage: Usage | None = None
    mode_data: ModeData = ModeData()

    @property
    def calls(self) -> list[Call]:
        return [call for round_ in self.rounds for call in round_.calls]

    @property
    def is_blank(self) -> bool:
        """A blank reply and its question stay out of later prompts, or one oversized message would block the chat."""
        return not (self.text or self.rounds)


class Chat(BaseModel):
    id: str = Field(default_factory=new_id)
    title: str = ""
    settings: Settings
    head_id: int | None = None  # the last message of the open branch
    listed: bool = True  # comparisons and checks run in unlisted chats
    created: float = Field(default_factory=time.time)
    updated: float = Field(default_factory=time.time)
    deleted: float | None = None


def asked_text(question: Message, reply: Message) -> str:
    """Returns the question as the model reads it, after its notes."""
    notes = [note.text for note in reply.notes if note.text]
    return "\n\n".join([*notes, question.text if question.sent is None else question.sent])
