"""What a running Pannier serves, and to whom, below the pages."""

import os
import stat
import subprocess
import sys

import psutil
import pytest
from websockets.exceptions import InvalidStatus

from pannier.core import paths
from tests.sharing.tab import Tab, cookie_from, fetch, open_socket
from tests.support.app import free_port, send, until

EVERYTHING = ["/", "/tools", "/models", "/index.html", "/favicon.png", "/_stcore/health", "/_stcore/host-config"]
EVERYTHING += ["/media/a.png", "/_stcore/upload_file/a/b", "/api/draft", "/join/", "/join/0123", "/join/é"]

# Python reports each connection, packet and name lookup of its own to this hook.
WATCHER = """
import os, sys

def note(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        target = arguments[0] if event.startswith("socket.get") else arguments[1][0]
        with open(os.environ["WATCHED"], "a") as file:
            print(target.decode() if isinstance(target, bytes) else target, file=file)

sys.addaudithook(note)
"""
AS_NOBODY = """
import encodings.idna, http.client, os, sys
os.setuid(65534)
connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
connection.request("GET", "/")
print(connection.getresponse().read().decode())
"""


def status(url, headers=None, method="GET"):
    return fetch(url, headers, method).status_code


def is_socket_refused(url, headers):
    try:
        with open_socket(url, headers):
            return False
    except InvalidStatus as refusal:
        return refusal.response.status_code == 403


@pytest.mark.parametrize("launcher", [["pannier", "--no-browser", "--port"], ["streamlit", "run", "--server.port"]])
def test_defaults(launcher, ollama, home, page, tmp_path):
    port, watched = free_port(), tmp_path / "watched"
    url = f"http://127.0.0.1:{port}"
    (tmp_path / "sitecustomize.py").write_text(WATCHER)
    script = [paths.APP / "app.py"] if "streamlit" in launcher else []
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "WATCHED": str(watched)}
    process = subprocess.Popen([sys.executable, "-m", *launcher, str(port), *script], cwd=tmp_path, env=environment)
    try:
        server = psutil.Process(process.pid)
        listening = until(lambda: [one.laddr for one in server.net_connections() if one.status == "LISTEN"], 120)
        assert listening == [("127.0.0.1", port)]
        assert status(url) == status(url, {"Host": f"localhost:{port}"}) == 200
        assert not is_socket_refused(url, {"Origin": url})
        assert status(url, {"Host": f"other.test:{port}"}) == status(url, {"X-Forwarded-For": "127.0.0.1"}) == 403
        for origin in (f"http://127.0.0.1:{port + 1}", f"http://localhost:{port}", "http://other.test", "null"):
            assert is_socket_refused(url, {"Origin": origin})
            assert status(f"{url}/api/draft", {"Origin": origin}, "POST") == 403

        if os.geteuid() == 0:  # only root can play another account
            assert b"another account" in subprocess.check_output([sys.executable, "-c", AS_NOBODY, str(port)])
        assert status(f"{url}/v1/models") == 401

        requested, reports = [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("console", lambda message: reports.append(message.text))
        ollama.say("![a picture](http://127.0.0.1:9/a.png) Done.")
        page.goto(url)
        send(page, "Hello")
        page.get_by_text("Done.").wait_for()
        assert not [one for one in requested if not one.startswith((f"{url}/", "data:", "blob:"))]
        assert not [one for one in reports if "Content Security Policy" in one]  # nothing was even tried
        assert set(watched.read_text().split()) == {"127.0.0.1"}
        assert stat.S_IMODE(home.stat().st_mode) == 0o700
    finally:
        process.terminate()
        process.wait(30)


def test_a_shared_pannier_serves_each_only_their_own(start_shared, monkeypatch):
    monkeypatch.setenv("PANNIER_PUBLIC_URL", "https://chat.test/")
    app = start_shared()
    for headers in ({}, {"x-pannier-user": "owner"}, {"Cookie": f"pannier_guest=x; pannier_owner_{app.port}="}):
        assert {status(app.url + path, headers, method) for path in EVERYTHING for method in ("GET", "PUT")} == {403}
        assert is_socket_refused(app.url, headers)

    assert app.guest_link.startswith("https://chat.test/join/") and "plain HTTP" not in app.output
    guest_link = app.guest_link.replace("https://chat.test", app.url)
    owner, one, other = cookie_from(app.owner_link), cookie_from(guest_link), cookie_from(guest_link)
    proxied = {"Host": "chat.test", "Origin": "https://chat.test"}
    assert "Secure" in fetch(guest_link, proxied).headers["set-cookie"]
    assert status(app.url, one | proxied) == status(app.url, owner) == 200
    for by_proxy in (proxied, {"X-Forwarded-For": "127.0.0.1"}, {"Forwarded": "for=127.0.0.1"}):
        assert status(app.url, owner | by_proxy) == status(app.owner_link, by_proxy) == 403

    with Tab(app.url, owner) as owners, Tab(app.url, one) as ones:
        owners.send("ownersword")
        owners.wait_for("OK.")
        upload = app.url + ones.upload_address()
        assert status(upload, one, "OPTIONS") < 300
        assert status(upload, other, "OPTIONS") == status(upload, owner, "OPTIONS") == 403
        with Tab(app.url, other | {"x-pannier-user": "owner"}, owners.session_id) as others:
            assert others.session_id != owners.session_id
            assert b"ownersword" not in others.received
