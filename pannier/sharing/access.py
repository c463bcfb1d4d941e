"""Who a request is from: the owner, a guest or nobody."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from starlette.requests import HTTPConnection
from starlette.types import Scope

from pannier.core.errors import PannierError
from pannier.core.network import is_loopback
from pannier.sharing.account import is_own_account
from pannier.sharing.address import Site
from pannier.sharing.links import Link, Links, guest_id_of, new_secret, same_secret
from pannier.store.user import OWNER_ID

JOIN_PATH = "/join/"
GUEST_COOKIE = "pannier_guest"

_PROXY_HEADERS = ("forwarded", "via", "x-real-ip", "x-forwarded-")


@dataclass(frozen=True)
class Visit:
    """What a request says about itself, and the addresses at the two ends of its connection."""

    headers: Mapping[str, str]
    cookies: Mapping[str, str]
    client: str
    server: str
    port: int
    client_port: int = 0

    @classmethod
    def of(cls, scope: Scope) -> Self:
        connection = HTTPConnection(scope)
        (client, client_port), (server, port) = connection.client or ("", 0), scope["server"]
        # A socket that listens on "::" reports IPv4 addresses in IPv6 form.
        client, server = (address.removeprefix("::ffff:") for address in (client, server))
        return cls(dict(connection.headers), connection.cookies, client, server, port, client_port)

    @property
    def is_from_own_account(self) -> bool:
        return is_own_account((self.client, self.client_port), (self.server, self.port))

    @property
    def own_origin(self) -> str:
        return f"http://{self.headers.get('host', '').lower()}"


class Access:
    """Without --share: the account that runs Pannier is the owner, and nobody else is served."""

    def __init__(self, site: Site) -> None:
        self.site = site

    def owner_url(self, port: int) -> str:
        return self.site.owner_url(port)

    def browser_url(self, port: int) -> str:
        return self.owner_url(port)

    def is_addressed_here(self, visit: Visit) -> bool:
        """Refuses a name that another site points at this machine, and any other site's or port's page."""
        if self._is_direct(visit):
            return visit.headers.get("origin") in (None, visit.own_origin)
        public = self.site.public_url
        return visit.own_origin == public.replace("https:", "http:") and visit.headers.get("origin") in (None, public)

    def user_id(self, visit: Visit) -> str | None:
        return OWNER_ID if self.is_from_this_machine(visit) and visit.is_from_own_account else None

    def is_from_this_machine(self, visit: Visit) -> bool:
        # A reverse proxy connects from this machine too, on behalf of anybody.
        proxied = not self._is_direct(visit) or any(name.startswith(_PROXY_HEADERS) for name in visit.headers)
        return not proxied and (is_loopback(visit.client) or visit.client == visit.server)

    def _is_direct(self, visit: Visit) -> bool:
        return visit.own_origin in self.site.origins(visit.server, visit.port)


class SharedAccess(Access):
    """With --share: everybody needs a link, the owner included."""

    def __init__(self, site: Site, home: Path) -> None:
        super().__init__(site)
        self.links = Links(home)
        self._owner_secret = new_secret()  # lasts for this run only
        self._browser_secret = new_secret()

    def owner_url(self, port: int) -> str:
        return super().owner_url(port) + JOIN_PATH + self._owner_secret

    def browser_url(self, port: int) -> str:
        """Other accounts can read the command that starts a browser, so this link works for this account alone."""
        return super().owner_url(port) + JOIN_PATH + self._browser_secret

    def guest_url(self, link: Link, port: int) -> str:
        return self.site.guest_url(port) + JOIN_PATH + link.secret

    def user_id(self, visit: Visit) -> str | None:
        if same_secret(visit.cookies.get(_owner_cookie(visit), ""), self._owner_secret):
            return OWNER_ID if self.is_from_this_machine(visit) else None
        guest_id = guest_id_of(visit.cookies.get(GUEST_COOKIE, ""))
        return guest_id if self.links.link_of(guest_id) else None

    def join(self, visit: Visit, secret: str) -> tuple[str, str]:
        """Returns the name and value of the cookie that stands for a link from now on."""
        is_own_browser = same_secret(secret, self._browser_secret) and super().user_id(visit)
        if is_own_browser or same_secret(secret, self._owner_secret):
            if not self.is_from_this_machine(visit):
                raise PannierError("The owner's link works only on the machine that runs Pannier; use a guest link.")
            return _owner_cookie(visit), self._owner_secret
        link = self.links.find(secret)
        if link is None:
            raise PannierError("This link is incomplete or no longer works; ask for a new one.")
        token = visit.cookies.get(GUEST_COOKIE, "").partition(".")[0]
        if not re.fullmatch("[0-9a-f]{32}", token):
            token = new_secret()
        if link.assistant:  # the same browser is another guest, with other chats, to each assistant
            token += "." + guest_id_of(link.assistant.preset)
        self.links.join(link, guest_id_of(token))
        return GUEST_COOKIE, token


def _owner_cookie(visit: Visit) -> str:
    # Browsers do not keep cookies apart by port, so two Panniers would sign each other's owner out.
    return f"pannier_owner_{visit.port}"
