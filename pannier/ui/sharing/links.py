"""The owner's view of guest links and of the guests who came by them."""

from functools import partial

import streamlit as st

from pannier.core.text import counted
from pannier.export.transcript import local_time
from pannier.sharing.access import SharedAccess
from pannier.sharing.guests import known_guests, remove_guest, revoke_link
from pannier.sharing.links import Link, Links
from pannier.ui import server, session
from pannier.ui.layout import empty_state
from pannier.ui.sharing.confirm import confirmed_button
from pannier.ui.text import plain


def show_links() -> None:
    access = server.launch().access
    if not isinstance(access, SharedAccess):
        empty_state("lock", "Only this machine is served", "To give teammates a link, start Pannier like this:")
        with st.container(horizontal_alignment="center"):
            st.code("pannier --share", language=None, width=260)
        return
    if not access.site.is_encrypted:
        st.warning(f"{server.PLAIN_HTTP} For HTTPS, put a reverse proxy in front.", icon=":material/lock_open:")
    st.caption(
        "Everyone who opens a link gets chats, settings and logs of their own, and only the tools that you tick as "
        "shared on the Tools page. To see what a guest sees, open a link in a private window."
    )
    for link in access.links.all():
        _show_link(access, link)
    with st.form("new_link", clear_on_submit=True, border=False), st.container(horizontal=True):
        name = st.text_input("Who is it for?", placeholder="Who is it for?", label_visibility="collapsed")
        if st.form_submit_button("New link", icon=":material/add_link:"):
            access.links.add(name)
            st.rerun()
    _show_guests(access.links)


def _show_link(access: SharedAccess, link: Link) -> None:
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            made = plain(local_time(link.created))
            st.markdown(f"**{plain(link.name)}** :small[:gray[made {made}]]", width="stretch")
            warning = f"Everyone who came by “{link.name}” is shut out at once. With a new link they find their chats."
            revoke = partial(revoke_link, session.engine(), access.links, link.id)
            confirmed_button("Revoke", f"revoke_{link.id}", warning, revoke)
        st.code(access.guest_url(link, server.port()), language=None, wrap_lines=True)


def _show_guests(links: Links) -> None:
    engine = session.engine()
    guests = {f"Guest {guest.number}": guest for guest in known_guests(engine, links)}
    st.subheader(counted(len(guests), "guest") if guests else "No guests yet", anchor=False)
    if not guests:
        return
    rows = ["| Guest | Link | First came |", "|---|---|---|"]
    for name, guest in guests.items():
        link = links.link_of(guest.id)
        rows.append(
            f"| {name} | {plain(link.name) if link else ':gray[Revoked]'} | {plain(local_time(guest.joined))} |"
        )
    st.markdown("\n".join(rows))
    with st.container(horizontal=True):
        chosen = st.selectbox(
            "Guest", guests, None, placeholder="Choose a guest to remove", label_visibility="collapsed"
        )
        if chosen:
            warning = f"All of {chosen}'s chats will be gone. While their link works, they can come again."
            confirmed_button("Remove", "remove_guest", warning, partial(remove_guest, engine, links, guests[chosen].id))
