"""Turns a reply into a case."""

import re
import textwrap
from contextlib import suppress
from typing import Any

from pannier.checks.cases import SETTINGS, SUITES, Case, Suite, parse_suite
from pannier.core.errors import PannierError
from pannier.core.messages import Message
from pannier.core.settings import Settings
from pannier.memory.past import Past
from pannier.prompts.documents import validated
from pannier.prompts.named_files import read_text
from pannier.prompts.presets import apply_preset
from pannier.prompts.templates import expand
from pannier.store.compactions import Compaction
from pannier.store.user import User

MAX_EARLIER_TURNS = 10


def _turn_fields(user: User, question: Message, reply: Message) -> dict[str, Any]:
    # The preset's template is among the things that a check tests, so the message is kept without it.
    wrapped = reply.settings and reply.settings.template.strip()
    calls = [
        {"name": call.name, "arguments": call.arguments, "result": call.result, "failed": call.status != "ok"}
        for call in reply.calls
    ]
    return {
        "message": expand(user, question.text, Settings()) if wrapped else question.sent or question.text,
        "notes": [note.text for note in reply.notes if note.text.strip()],
        "calls": calls,
    }


def case_from(user: User, reply: Message, *, history: bool = True, **expected: Any) -> Case:
    """`expected` are fields of Case. The calls are the reply's own."""
    store = user.store
    (question,) = store.messages.branch(reply.parent_id, limit=1)
    compaction = store.compactions.in_force(reply.chat_id, question.parent_id) if history else Compaction()
    past = Past([], compaction, store.pins.of(reply.chat_id), set())
    messages = store.messages.branch(reply.id, after=compaction.through_id, limit=2 * (1 + MAX_EARLIER_TURNS * history))
    *earlier, _ = zip(messages[::2], messages[1::2], strict=True)
    if any(note.images for note in reply.notes):
        raise PannierError("A check cannot hold an image; keep a reply to a message without one.")
    from pannier.tables.tool import NAME as TABLE_TOOL  # slow to import

    if any(call.name == TABLE_TOOL for call in reply.calls):
        raise PannierError("A check cannot hold a table; keep a reply that queried none.")
    turns = [_turn_fields(user, asked, said) | {"reply": said.text} for asked, said in earlier if not said.is_blank]
    before = {"memory": "\n\n".join(filter(None, [past.pinned_text, past.summary_text])), "history": turns}
    return validated(Case, _turn_fields(user, question, reply) | before | expected, "The check")


def _differences(user: User, settings: Settings, preset: str) -> dict[str, Any]:
    base = None
    with suppress(PannierError):  # with the preset gone, the case holds everything
        base = apply_preset(user, preset, settings)
    return {name: value for name, value in settings if name in SETTINGS and (not base or value != getattr(base, name))}


def add_case(user: User, name: str, case: Case, preset: str, settings: Settings | None = None) -> None:
    """Adds a case to a check file, which is made for `preset` if it is new. `settings` are those of the reply."""
    preset = SUITES.load(user, name).preset if name in SUITES.names(user) else preset
    if settings:
        case = case.model_copy(update={"settings": _differences(user, settings, preset)})
    alone = Suite(preset=preset, cases=(case,)).text()
    if name not in SUITES.names(user):
        return SUITES.write(user, SUITES.new_name(user, name), alone)
    text = read_text(SUITES.path(user, name))
    suite = parse_suite(text, name)
    longer = suite.model_copy(update={"cases": (*suite.cases, case)})
    # Adding to the text keeps the user's comments and layout. It works unless `cases` is not the file's last field.
    indent = re.search(r"^( *)- ", text, re.M)
    addition = textwrap.indent(alone.partition("\ncases:\n")[2], indent[1] if indent else "")
    appended = text.removesuffix("\n") + "\n" + addition
    with suppress(PannierError):
        if parse_suite(appended, name) == longer:
            return SUITES.write(user, name, appended)
    return SUITES.write(user, name, longer.text())
