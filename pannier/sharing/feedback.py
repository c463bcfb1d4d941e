"""The replies that guests rated and chose to send to the owner. Each is a file in the owner's data folder."""

import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from pannier.checks.cases import Case, RecordedCall
from pannier.core import private_file
from pannier.core.errors import PannierError
from pannier.core.messages import Message
from pannier.core.text import shorten, storable
from pannier.prompts.documents import validated
from pannier.store.user import User

MAX_COMMENT_CHARACTERS = 2000


class Feedback(BaseModel):
    """All that the owner gets. A reply's notes and thinking stay behind, as they quote files and earlier turns."""

    guest_id: str
    reply_id: int
    preset: str
    good: bool
    comment: str
    message: str
    calls: list[RecordedCall]
    reply: str
    figures: list[str]  # of a good reply, those that were looked up; of a bad one, those that stand nowhere
    created: float = Field(default_factory=time.time)
    check_file: str = ""  # where it was kept as a check

    def as_case(self) -> Case:
        """A good reply's calls and figures must come again. What a bad one made up must not, or else its words."""
        case = {"name": shorten(self.comment, 70), "message": self.message, "calls": self.calls}
        if self.good:
            return validated(Case, case | {"contains": self.figures}, "The check")
        return validated(Case, case | {"judge_calls": False, "not_contains": self.figures or self.reply}, "The check")


def feedback_on(guest: User, reply: Message, good: bool, comment: str) -> Feedback:
    question = guest.store.messages.get(reply.parent_id)
    if question is None or reply.settings is None:
        raise PannierError("This reply is no longer in the chat; reload the page.")
    calls = [
        RecordedCall(name=call.name, arguments=call.arguments, result=call.result, failed=call.status != "ok")
        for call in reply.calls
    ]
    figures = [reply.text[one.start : one.end] for one in reply.figures if bool(one.source) == good]
    return Feedback(
        guest_id=guest.id,
        reply_id=reply.id,
        preset=reply.settings.preset,
        good=good,
        comment=storable(comment.strip()[:MAX_COMMENT_CHARACTERS]),
        message=question.text,
        calls=calls,
        reply=reply.text,
        figures=list(dict.fromkeys(figures)),
    )


class Inbox:
    def __init__(self, home: Path) -> None:
        self._folder = home / "feedback"

    def files(self, guest_id: str = "*") -> list[Path]:
        """Returns the newest first."""
        return sorted(self._folder.glob(f"*-{guest_id}-*.json"), reverse=True)

    def newest(self, limit: int) -> list[Feedback]:
        found = []
        for path in self.files()[:limit]:
            with suppress(FileNotFoundError, ValidationError):
                found.append(Feedback.model_validate_json(path.read_bytes()))
        return found

    def save(self, feedback: Feedback) -> None:
        """A second rating of a reply replaces the first."""
        path = self._folder / f"{feedback.created:.3f}-{feedback.guest_id}-{feedback.reply_id}.json"
        private_file.save(path, feedback)
        self.delete(feedback, but=path)

    def delete(self, feedback: Feedback, but: Path | None = None) -> None:
        for path in self.files(feedback.guest_id):
            if path.stem.endswith(f"-{feedback.reply_id}") and path != but:
                path.unlink(missing_ok=True)
