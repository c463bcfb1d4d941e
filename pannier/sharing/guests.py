"""What a guest gets, and what the owner can do about guests."""

from dataclasses import replace

from pannier.core.errors import PannierError
from pannier.core.settings import Settings
from pannier.engine import Engine
from pannier.prompts.presets import apply_preset, load_preset
from pannier.sharing.feedback import Inbox
from pannier.sharing.links import Guest, Links
from pannier.store.user import Published, User


def guest_user(engine: Engine, links: Links, guest_id: str) -> User:
    link = links.link_of(guest_id)
    if link is None:
        raise PannierError("Your link no longer works; ask for a new one.")
    if (assistant := link.assistant) is None:
        return engine.guest(guest_id)
    try:
        preset = load_preset(engine.owner, assistant.preset)
    except PannierError as error:  # its words name the owner's other presets
        raise PannierError("This assistant's preset is missing or damaged; tell its owner.") from error
    settings = apply_preset(engine.owner, assistant.preset, Settings(context=engine.options.overrides.get("context")))
    library = preset.library if preset.library == assistant.library else ""
    settings = settings.changed(model=assistant.model, library=library)
    published = Published(link.name, settings, assistant.tool_keys, preset.greeting, preset.suggestions)
    return replace(engine.guest(guest_id), published=published)


def known_guests(engine: Engine, links: Links) -> list[Guest]:
    """Returns those who opened the page. A chat program that previews a link joins too, but stores nothing."""
    return [guest for guest in links.guests() if (engine.home / "guests" / guest.id).is_dir()]


def revoke_link(engine: Engine, links: Links, link_id: str) -> None:
    """Also stops what its guests have running or queued, so that no more tools are called for them."""
    links.revoke(link_id)
    for guest in links.guests():
        if guest.link_id == link_id:
            for job in engine.jobs.running(guest.id):
                job.stop()


def remove_guest(engine: Engine, links: Links, guest_id: str) -> None:
    links.forget(guest_id)
    engine.remove_guest(guest_id)
    for path in Inbox(engine.home).files(guest_id):
        path.unlink(missing_ok=True)
