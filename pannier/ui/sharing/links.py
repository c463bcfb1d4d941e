"""The owner's view of guest links and of the guests who came by them."""

from functools import lru_cache, partial

import streamlit as st

from pannier.chat.shared_models import SHARED_MODELS, is_shared
from pannier.core.text import counted
from pannier.export.transcript import local_time
from pannier.sharing.access import SharedAccess
from pannier.sharing.guests import known_guests, remove_guest, revoke_link
from pannier.sharing.links import Link, Links
from pannier.ui import server, session
from pannier.ui.chat import markup
from pannier.ui.chat.settings_panel import model_label
from pannier.ui.layout import empty_state
from pannier.ui.publish import publish_dialog
from pannier.ui.sharing.confirm import confirmed_button
from pannier.ui.text import plain, show_code


def show_links() -> None:
    access = server.launch().access
    if not isinstance(access, SharedAccess):
        empty_state("lock", "Only this machine is served", "For links and published assistants, start Pannier so:")
        with st.container(horizontal_alignment="center"), st.container(width=260):
            show_code("pannier --share")
        return
    if not access.site.is_encrypted:
        st.html(markup.line("lock_open", f"{server.PLAIN_HTTP} For HTTPS, put a reverse proxy in front.", "pn-box"))
    st.caption(
        "A link gives each teammate a Pannier of their own, with only the models and tools that you share. A "
        "published assistant gives them one preset and nothing else. To see either, open it in a private window."
    )
    with st.container(horizontal=True):
        if st.button("Publish an assistant", icon=":material/rocket_launch:", type="primary"):
            publish_dialog(access.links)
        with st.form("new_link", clear_on_submit=True, border=False), st.container(horizontal=True):
            name = st.text_input("Name a new link", placeholder="Name a new link", label_visibility="collapsed")
            if st.form_submit_button("New link", icon=":material/add_link:"):
                access.links.add(name)
    for link in reversed(access.links.all()):
        _show_link(access, link)
    _show_models()
    _show_guests(access.links)


def _show_link(access: SharedAccess, link: Link) -> None:
    url, facts = access.guest_url(link, server.port()), [f"made {local_time(link.created)}"]
    if assistant := link.assistant:
        tools = counted(len(assistant.tool_keys), "tool")
        facts[:0] = [f"preset {assistant.preset}", assistant.model.removesuffix(":latest"), tools]
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.html(_qr_code(url), width=128)
        with st.container(gap="xsmall"):
            st.markdown(f"**{plain(link.name)}**&emsp;:small[{plain(' · '.join(facts))}]")
            show_code(url)
            with st.container(horizontal=True):
                if st.button("Show large", key=f"large_{link.id}", icon=":material/qr_code_2:"):
                    st.dialog(plain(link.name), width="medium")(st.html)(_qr_code(url))
                warning = f"All who came by “{link.name}” are shut out at once. With a new link they find their chats."
                revoke = partial(revoke_link, session.engine(), access.links, link.id)
                confirmed_button("Revoke", f"revoke_{link.id}", warning, revoke)


@lru_cache(maxsize=64)
def _qr_code(url: str) -> str:
    import segno

    return f'<img class="pn-qr" alt="QR code of the link" src="{segno.make(url).png_data_uri(scale=16)}">'


def _show_models() -> None:
    engine = session.engine()
    models, preferences = {model.id: model for model in engine.servers.known}, engine.owner.store.preferences
    shared = [one for one, model in models.items() if is_shared(engine.servers, engine.owner, model)]
    label = "Models that guests may use"
    chosen = st.multiselect(label, models, shared, lambda one: model_label(models[one]), placeholder="None")
    if changed := {*chosen} ^ {*shared}:
        preferences.set(SHARED_MODELS, preferences.get(SHARED_MODELS) | {one: one in chosen for one in changed})
        st.rerun()


def guest_names() -> dict[str, str]:
    access = server.launch().access
    guests = access.links.guests() if isinstance(access, SharedAccess) else []
    return {guest.id: f"Guest {guest.number}" for guest in guests}


def _show_guests(links: Links) -> None:
    engine = session.engine()
    guests = {f"Guest {guest.number}": guest for guest in known_guests(engine, links)}
    if not guests:
        st.caption("No guest has come yet.")
        return
    st.subheader(counted(len(guests), "guest"), anchor=False)
    rows = ["| Guest | Link | First came |", "|---|---|---|"]
    for name, guest in guests.items():
        link = links.link_of(guest.id)
        rows.append(f"| {name} | {plain(link.name) if link else '*Revoked*'} | {plain(local_time(guest.joined))} |")
    st.markdown("\n".join(rows))
    with st.container(horizontal=True):
        chosen = st.selectbox(
            "Guest", guests, None, placeholder="Choose a guest to remove", label_visibility="collapsed"
        )
        if chosen:
            warning = f"All of {chosen}'s chats will be gone. While their link works, they can come again."
            confirmed_button("Remove", "remove_guest", warning, partial(remove_guest, engine, links, guests[chosen].id))
