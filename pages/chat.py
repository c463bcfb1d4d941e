"""The chat. A reply is written by the engine; this page only watches it."""

import streamlit as st

from pannier.chat.dialogue import Dialogue
from pannier.errors import NoModel, PannierError, ServerDown
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.chat.composer import show_composer
from pannier.ui.chat.drafts import expect_message
from pannier.ui.chat.transcript import show_transcript
from pannier.ui.chat.welcome import show_welcome
from pannier.ui.layout import show_error


def open_dialogue() -> Dialogue | None:
    try:
        return session.dialogue()
    except (ServerDown, NoModel) as error:
        from pannier.ui.first_run import show_first_run

        show_first_run(error)
    except PannierError as error:
        show_error(str(error))
    return None


chat = session.chat()
jobs = session.conversation().jobs if chat else []
with st.container(key="transcript", gap="xsmall"):
    live = show_transcript(chat, jobs) if chat else []
    dialogue = open_dialogue()
    if dialogue and not chat:
        show_welcome(dialogue)
    if session.user().is_owner:
        for problem in session.engine().toolbox.problems():
            st.html(markup.line("warning", problem, "pn-box", markup.text_button("tools", "", "Open Tools")))
show_composer(dialogue, jobs)
expect_message(None if jobs else dialogue)
if live:
    live[0].follow()
    st.rerun()
