"""What the owner can do about guests."""

from pannier.engine import Engine
from pannier.sharing.links import Guest, Links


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
