"""Draws a reply, finished or as it streams."""

import math
import time
from html import escape

import streamlit as st

from pannier.chat.job import Job
from pannier.core.markdown import settled_length, to_html
from pannier.core.messages import Message
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.chat.approval import show_approval
from pannier.ui.outputs import show_outputs
from pannier.ui.text import prose, show_markdown

FRAME_SECONDS = 0.08
# Past this many characters, the finished blocks are left alone and only the rest is sent again.
TAIL_CHARACTERS = 1200
# One endless block cannot be split, so it is redrawn less often as it grows.
CHARACTERS_PER_SECOND = 30_000
# Streamlit can only interrupt a script, for Stop or any other click, when the script touches it.
HEARTBEAT_SECONDS = 0.05


def show_reply(reply: Message, footer: str | None = None) -> None:
    """The text comes first in the page, and a style rule lifts the steps above it."""
    if reply.settings and reply.settings.output_schema and reply.status == "done":
        from pannier.ui.prompts.structured import show_structured

        with st.container():
            show_structured(reply)
    else:
        show_markdown(reply.text, reply.figures)
    _html_or_nothing(markup.steps(reply))
    _html_or_nothing(footer or _plain_footer(reply))
    if any(call.outputs for call in reply.calls):
        with st.container(key=f"outputs_{reply.id}"):
            for number, call in enumerate(reply.calls):
                show_outputs(session.user().store, call, f"{reply.id}_{number}")


def _plain_footer(reply: Message) -> str:
    return f'{markup.ending(reply)}<div class="pn-footer">{markup.figures(reply)}</div>'


def _html_or_nothing(html: str) -> None:
    # An element that keeps its place spares the browser from redrawing those after it.
    st.html(html) if html else st.empty()


class LiveReply:
    """A running reply, drawn into the container that is current when this is made."""

    def __init__(self, job: Job, *, with_card: bool = False) -> None:
        self.job = job
        self._tail, self._steps, self._status = st.empty(), st.empty(), st.empty()
        st.empty()  # takes the place of a finished reply's outputs, which a container would inherit
        self._more, self._outputs = st.container(gap=None), st.container(key=f"outputs_{job.reply.id}")
        self._settled = 0
        self._drawn = {"steps": ""}
        self._card = job.asked if with_card else None
        self._draw()
        if self._card:
            show_approval(job)

    def follow(self, seconds: float = math.inf) -> None:
        """Returns when the reply ends, or when it needs another card than the one shown: another tab may answer."""
        seen, next_frame, deadline = 0, 0.0, time.monotonic() + seconds
        while not self.job.done and self.job.asked is self._card and time.monotonic() < deadline:
            "tab" in st.session_state  # noqa: B015  (the heartbeat)
            if time.monotonic() < next_frame:
                self.job.wait(min(HEARTBEAT_SECONDS, next_frame - time.monotonic()))
            elif events := self.job.since(seen, HEARTBEAT_SECONDS):
                seen += len(events)
                self._draw()
                unsettled = len(self._drawn["text"])
                next_frame = time.monotonic() + max(FRAME_SECONDS, unsettled / CHARACTERS_PER_SECOND) * bool(unsettled)
        self._draw()

    def _draw(self) -> None:
        reply = self.job.reply
        self._draw_text(reply.text)
        steps = markup.steps(reply, live=not self.job.done)
        if self._changed("steps", steps):
            self._steps.html(steps) if steps else self._steps.empty()
        self._draw_outputs(reply)
        status = self._status_html(reply)
        if self._changed("status", status):
            self._status.html(status)

    def _draw_outputs(self, reply: Message) -> None:
        for number, call in enumerate(reply.calls):
            # Outputs hold widgets, which can be drawn only once in a run.
            if call.outputs and self._changed(f"outputs {number}", "drawn"):
                with self._outputs:
                    show_outputs(session.user().store, call, f"{reply.id}_{number}")

    def _draw_text(self, text: str) -> None:
        tail = text[self._settled :]
        if len(tail) > TAIL_CHARACTERS and (length := settled_length(tail)):
            self._tail.html(prose(to_html(tail[:length])))
            self._tail, self._settled, tail = self._more.empty(), self._settled + length, tail[length:]
        if self._changed("text", tail):
            self._tail.html(prose(to_html(tail)))

    def _status_html(self, reply: Message) -> str:
        job = self.job
        if job.done:
            return _plain_footer(reply)
        status = markup.line("hourglass_top", job.activity) if job.activity else ""
        if not (status or job.asked or reply.text):
            doing = f"Thinking: …{' '.join(reply.thinking[-90:].split())}" if reply.thinking else "Working"
            # As an attribute, the wait cannot be mistaken for the reply, by a screen reader or by a script.
            status = f'<div class="pn-wait" data-doing="{escape(doing)}"></div>'
        return f'<div class="pn-live">{status}</div>'

    def _changed(self, part: str, value: str) -> bool:
        before, self._drawn[part] = self._drawn.get(part), value
        return before != value
