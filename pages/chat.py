"""The chat. A reply is written by the engine; this page only watches it."""

import streamlit as st

from pannier.chat.dialogue import Dialogue
from pannier.core.errors import NoModel, PannierError, ServerDown
from pannier.defaults import preset_problem
from pannier.ui import session
from pannier.ui.chat import markup, tour
from pannier.ui.chat.composer import show_composer
from pannier.ui.chat.drafts import expect_message
from pannier.ui.chat.transcript import show_next_turn, show_transcript
from pannier.ui.chat.welcome import show_welcome
from pannier.ui.first_run import show_first_run, show_obstacle
from pannier.ui.layout import dialog_is_open


def open_dialogue() -> Dialogue | None:
    try:
        return session.dialogue()
    except (ServerDown, NoModel) as error:
        show_first_run(error)
    except PannierError as error:
        show_obstacle(str(error))
    return None


def show_problems() -> None:
    if problem := preset_problem(session.user(), session.settings().preset):
        st.html(markup.line("warning", problem, "pn-box"))
    for problem in session.engine().toolbox.problems() if session.user().is_owner else []:
        st.html(markup.line("warning", problem, "pn-box", markup.text_button("tools", "", "Open Tools")))


tab, chat = session.tab(), session.chat()
tab.drawn_head_id, tab.just_sent = 0, None
compacting = tab.compacting if tab.compacting and not tab.compacting.done() else None
jobs = session.conversation().jobs if chat else []
with st.container(key="transcript", gap="xsmall"):
    live = show_transcript(chat, jobs) if chat else []
    show_next_turn()
    dialogue = open_dialogue()
    if dialogue and not (chat and chat.head_id):
        show_welcome(dialogue)
    show_problems()
    st.html('<i class="pn-end"></i>')
show_composer(dialogue)
expect_message(None if jobs or compacting else dialogue, tour.next_question())
if live:
    live[0].follow()
    st.rerun()
if compacting and not dialog_is_open():
    tour.wait_for(compacting)
    st.rerun()
if chat and chat.head_id and dialogue and not tab.focus_id:
    tab.drawn_head_id = chat.head_id
