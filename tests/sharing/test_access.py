import os
import socket
import stat
from types import SimpleNamespace

import psutil
import pytest

from pannier.core.errors import PannierError
from pannier.sharing import account, links
from pannier.sharing.access import Access, SharedAccess, Visit
from pannier.sharing.address import Site, check_free

HERE = "192.168.1.5"


def visit(client="192.168.1.9", cookie=None):
    """Describes a request; none is made."""
    return Visit({"host": f"{HERE}:8501"}, dict([cookie] if cookie else []), client, HERE, 8501)


def interfaces(monkeypatch, **addresses):
    entries = {name: [SimpleNamespace(family=socket.AF_INET, address=one)] for name, one in addresses.items()}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: entries)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: {name: SimpleNamespace(isup=name != "off") for name in entries})
    monkeypatch.delattr(socket, "socket")


@pytest.fixture
def access(tmp_path):
    return SharedAccess(Site(HERE, HERE), tmp_path)


def test_the_owner_needs_both_the_secret_and_this_machine(access):
    secret = access.owner_url(8501).rpartition("/")[2]
    with pytest.raises(PannierError, match="only on the machine"):
        access.join(visit(), secret)
    cookie = access.join(visit(HERE), secret)
    assert access.user_id(visit(HERE, cookie)) == "owner"
    assert access.user_id(visit(HERE)) is None
    assert access.user_id(visit(cookie=cookie)) is None


def test_without_share_another_machine_is_nobody_whatever_the_server_listens_on():
    assert Access(Site()).user_id(visit()) is None


@pytest.mark.parametrize("is_own", [account.is_own_account, account._own_process_holds])
def test_a_connection_counts_only_while_this_account_holds_it(is_own):
    with socket.create_server(("127.0.0.1", 0)) as server:
        with socket.create_connection(server.getsockname()) as client:
            ends = client.getsockname(), server.getsockname()
            assert is_own(*ends)
        assert not is_own(*ends)


def test_the_link_in_the_browsers_command_is_no_use_to_another_account(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        (host, port), access = server.getsockname(), SharedAccess(Site(), tmp_path)
        local = Visit({"host": f"{host}:{port}"}, {}, host, host, port, client.getsockname()[1])
        secret = access.browser_url(port).rpartition("/")[2]
        assert access.join(local, secret)[0].startswith("pannier_owner")
        assert Access(Site()).user_id(local) == "owner"
        other = os.geteuid() + 1
        monkeypatch.setattr(os, "geteuid", lambda: other)
        assert Access(Site()).user_id(local) is None
        with pytest.raises(PannierError):
            access.join(local, secret)


def test_a_guest_outlasts_a_restart_and_a_change_of_link(access, tmp_path):
    link = access.links.add("Team")
    cookie = access.join(visit(), link.secret)
    guest_id = access.user_id(visit(cookie=cookie))
    assert guest_id not in (None, "owner", access.user_id(visit(cookie=access.join(visit(), link.secret))))

    again = SharedAccess(access.site, tmp_path)
    assert again.owner_url(8501) != access.owner_url(8501)
    assert again.user_id(visit(cookie=cookie)) == guest_id
    again.links.revoke(link.id)
    assert again.user_id(visit(cookie=cookie)) is None
    with pytest.raises(PannierError, match="no longer works"):
        again.join(visit(cookie=cookie), link.secret)
    assert again.user_id(visit(cookie=again.join(visit(cookie=cookie), again.links.add("New").secret))) == guest_id
    assert stat.S_IMODE((tmp_path / "secrets" / "links.json").stat().st_mode) == 0o600


def test_a_link_lets_in_only_so_many(access, monkeypatch):
    monkeypatch.setattr(links, "MAX_GUESTS_PER_LINK", 1)
    secret = access.links.add("Team").secret
    cookie = access.join(visit(), secret)
    assert access.join(visit(cookie=cookie), secret) == cookie
    with pytest.raises(PannierError, match="ask for a new one"):
        access.join(visit(), secret)


def test_the_local_address_is_found_without_a_socket(monkeypatch):
    interfaces(monkeypatch, lo="127.0.0.1", docker0="172.17.0.1", off="10.0.0.2", wlan0=HERE)
    assert Site.shared(None) == Site(HERE, HERE)
    everywhere = Site.shared("0.0.0.0")
    assert (everywhere.owner_url(1), everywhere.guest_url(1)) == ("http://127.0.0.1:1", f"http://{HERE}:1")


def test_a_public_address_is_not_served_unasked(monkeypatch):
    interfaces(monkeypatch, lo="127.0.0.1", eth0="11.22.33.44")
    with pytest.raises(PannierError, match="--host"):
        Site.shared(None)


def test_a_taken_port_and_a_bad_public_url_get_a_remedy(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(PannierError, match="--port"):
        check_free("127.0.0.1", taken.getsockname()[1])
    monkeypatch.setenv("PANNIER_PUBLIC_URL", "https://chat.test/pannier")
    with pytest.raises(PannierError, match="no path"):
        Site.shared("127.0.0.1")
