"""A first chat that shows each feature at work. Nothing in it is staged: every step runs on the user's model."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from html import escape
from typing import NamedTuple

import streamlit as st
from pydantic import BaseModel

from pannier.chat.upkeep import compact_now
from pannier.checks.compare import Comparison
from pannier.core.errors import PannierError
from pannier.core.text import shorten
from pannier.defaults import fresh_settings
from pannier.store.compactions import Compaction
from pannier.store.preferences import Preference
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.chat.reply import HEARTBEAT_SECONDS
from pannier.ui.chat.sending import send

SALES = b"""region,product,units,revenue
North,Panniers,120,9600
North,Saddles,45,5400
South,Panniers,80,6400
South,Saddles,30,3600
East,Panniers,150,12000
East,Saddles,70,8400
West,Panniers,60,4800
West,Saddles,25,3000
"""


class Place(BaseModel):
    chat_id: str = ""
    step: int = 0


class Step(NamedTuple):
    title: str
    told: str
    question: str = ""
    tool: str = ""  # without it, the step is left out
    work: Callable[[], None] | None = None  # done before the question, or in its place


PLACE = Preference("tour", Place, Place())


def _compact() -> None:
    session.tab().compacting = session.engine().submit(compact_now(session.dialogue(), keep_turns=1))


def _compare() -> None:
    settings = session.settings().changed(model=session.dialogue().model.id)
    st.session_state.pop("compare_variants", None)  # the cards then follow this run
    variants = [settings.changed(temperature=temperature) for temperature in (0, 1.2)]
    Comparison(session.engine(), session.user(), variants, "Write a haiku about a pack mule", settings).start()


STEPS = (
    Step(
        "A lookup",
        "The model calls a plain Python function from plugins/. Open the call’s row to see what went in and came out.",
        "What is the plan of bob@demo.local?",
        "find_customer_by_email",
    ),
    Step(
        "An approval",
        "A tool that changes something waits until you approve it. This one changes only the demo’s customers.",
        "Move alice@demo.local to the Silver plan.",
        "change_plan",
    ),
    Step(
        "A table question",
        "A spreadsheet is attached. The model writes a query, so the sum is computed. Point at it for its source.",
        "What is the total revenue?",
        work=lambda: session.stage("sales.csv", SALES),
    ),
    Step(
        "A chart",
        "A result with a figure for each label is drawn as a chart, with its rows to sort and download.",
        "Show the total revenue for each region.",
    ),
    Step(
        "A compaction",
        "A summary takes the place of older messages, so that a long chat still fits the model.",
        work=_compact,
    ),
    Step(
        "A comparison",
        "One question runs at two temperatures. That ends the tour: Tool log has each call, and Memory the summary.",
        work=_compare,
    ),
)


def _steps() -> list[Step]:
    names = {"", *(tool.name for tool in session.engine().toolbox.known(session.user()))}
    return [step for step in STEPS if step.tool in names]


def go(target: str) -> None:
    """Runs a step. The first starts a chat of its own, on the user's model and otherwise as Pannier comes."""
    step, steps, user = int(target), _steps(), session.user()
    place, chat = user.store.preferences.get(PLACE), session.chat()
    if step == 0 and not (chat and chat.head_id):
        chosen = session.settings()
        kept = chosen.model_dump(include={"model", "context", "think", "tool_mode"})
        session.tab().settings = fresh_settings(session.engine(), user).changed(**kept)
        user.store.chats.rename(session.conversation().chat_id, "Tour")
    elif not (chat and place == Place(chat_id=chat.id, step=step - 1) and step < len(steps)):
        return  # a second click, or another tab's
    chat_id = session.conversation().chat_id
    if work := steps[step].work:
        work()
    if steps[step].question:
        send(steps[step].question)
    user.store.preferences.set(PLACE, Place(chat_id=chat_id, step=step))
    if work is _compare:
        st.switch_page("pages/compare.py")


def leave(_: str) -> None:
    session.user().store.preferences.set(PLACE, Place())


def next_question() -> str:
    """Returns what the model can read ahead while the user looks at this step."""
    place = session.user().store.preferences.get(PLACE)
    coming = _steps()[place.step + 1 :] if place.chat_id == session.tab().chat_id else []
    return coming[0].question if coming and not coming[0].work else ""


def card() -> str:
    """Returns the tour's progress, if the open chat is the tour's."""
    tab, place = session.tab(), session.user().store.preferences.get(PLACE)
    if not session.chat() or place.chat_id != tab.chat_id:
        return ""
    steps = _steps()
    at = min(place.step, len(steps) - 1)
    jobs = session.conversation().jobs
    is_busy = bool(jobs) or bool(tab.compacting and not tab.compacting.done())
    dots = "".join(f"<i{' class=pn-on' * (number <= at)}></i>" for number in range(len(steps)))
    onward = ""
    if is_busy:
        onward = (
            f'<div class="pn-wait" data-doing="{"Waiting for you" if jobs and jobs[0].asked else "Running"}"></div>'
        )
    elif at + 1 < len(steps):
        onward = markup.text_button("tour", at + 1, f"Next: {steps[at + 1].title.lower()}", "pn-button pn-primary")
    heading = f"<b>{steps[at].title}</b><small>{dots} {at + 1} of {len(steps)}</small>"
    told = escape(("" if is_busy else _outcome(steps[at])) or steps[at].told)
    end = markup.icon_button("leave_tour", "", "close", "End the tour")
    return f'<div class="pn-tour" role="status"><div>{heading}<p>{told}</p></div>{onward}{end}</div>'


def _outcome(step: Step) -> str:
    """Says what came of a finished step, where the chat itself does not."""
    tab = session.tab()
    if step.work is _compact and tab.compacting:
        if error := tab.compacting.exception():
            return str(error) if isinstance(error, PannierError) else "The compaction failed; try the Memory page."
        summary = shorten(tab.compacting.result().summary, 140)
        return f"The model now gets this summary in place of the older messages; Memory has all of it: “{summary}”"
    if step.question and tab.history and all(call.status == "error" for call in tab.history[-1].calls):
        return "The model made no call that worked. Retry its reply, choose a larger model, or go on."
    return ""


def wait_for(work: Future[Compaction]) -> None:
    while not wait([work], HEARTBEAT_SECONDS).done:
        session.tab()  # lets a click interrupt the script
