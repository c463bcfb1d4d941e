"""No test here can reach another machine: pages are read through a stubbed resolver and transport."""

import asyncio
import gzip
import importlib.util
import json
import socket
import threading
from dataclasses import replace
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import httpx
import psutil
import pytest
from playwright.sync_api import expect

from pannier.core.settings import Settings
from pannier.engine import Engine
from pannier.toolbox import address_of, grant_for
from pannier.tools.plugin import SHIPPED
from pannier.tools.tool import ToolError
from tests.support.app import send
from tests.support.scripted import Say

PUBLIC = "93.184.215.14"
PAGE = """<title>Café</title><body><nav>Home Shop</nav><script>track()</script>
<main><h1>Opening hours</h1><p>Open from <b>nine</b>, für alle.</p></main><footer>Cookies</footer>"""
SEND = httpx.AsyncHTTPTransport.handle_async_request


@pytest.fixture
def net(monkeypatch):
    net = SimpleNamespace(names={"news.test": [PUBLIC]}, looked_up=[], sent=[], answers=[], settings={}, own_port=None)

    def resolve(name, *_, **__):
        net.looked_up.append(name)
        return [(0, 0, 0, "", (address, 0)) for address in net.names.get(name, [name])]

    async def send(transport, request):
        net.sent.append(request)
        if (request.url.host, request.url.port) == ("127.0.0.1", net.own_port or -1):
            return await SEND(transport, request)
        if isinstance(answer := net.answers.pop(0), Exception):
            raise answer
        return answer

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(httpx.AsyncHTTPTransport, "handle_async_request", send)
    return net


@pytest.fixture
def web(net):
    spec = importlib.util.spec_from_file_location("web", SHIPPED / "web.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.setting = lambda name, default, **_: net.settings.get(name, default)
    return module


def moved(to):
    return httpx.Response(302, headers={"Location": to})


def test_a_page_is_read_as_clean_text_from_the_address_that_was_checked(web, net):
    net.names["news.test"] = ["2606:2800:21f::1", PUBLIC]
    html = httpx.Response(200, content=PAGE.encode("latin-1"), headers={"Content-Type": "text/html; charset=latin1"})
    net.answers = [moved("/hours"), httpx.ConnectError("no route"), html]
    text = asyncio.run(web.read_page("news.test"))
    assert text.startswith("Source: https://news.test/hours\n")
    assert all(words in text for words in ("Opening hours", "nine", "für alle"))
    assert not any(words in text for words in ("Shop", "track", "Cookies", "<"))
    last = net.sent[-1]
    assert (last.url.host, last.headers["Host"], last.extensions["sni_hostname"]) == (PUBLIC, "news.test", "news.test")
    assert net.looked_up == ["news.test"] * 2


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.9", "192.168.1.1", "169.254.7.7", "100.64.0.1", "224.0.0.1"),
        *("::1", "::", "fe80::1", "fd00::1", "fec0::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
        *("93.184.216.77", "2606:2800:220::5"),
    ],
)
def test_a_private_address_is_refused_as_written_by_name_and_through_a_redirect(web, net, monkeypatch, address):
    own = [
        SimpleNamespace(family=socket.AF_INET, address="93.184.216.1", netmask="255.255.255.0"),
        SimpleNamespace(family=socket.AF_INET6, address="2606:2800:220::1", netmask=None),
    ]
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: {"eth0": own})
    net.names["inside.test"], net.answers = [PUBLIC, address], [moved("//inside.test/admin")]
    for url in (str(httpx.URL(scheme="http", host=address)), "http://inside.test", "http://news.test"):
        with pytest.raises(ToolError, match="private network"):
            asyncio.run(web.read_page(url))
    assert [request.headers["Host"] for request in net.sent] == ["news.test"]


def test_a_server_on_this_machine_hears_nothing_unless_the_check_lets_it(web, net, tmp_path, monkeypatch):
    (tmp_path / "note.txt").write_text("Back at five.")
    monkeypatch.chdir(tmp_path)
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        net.names["mine.test"], net.own_port = ["127.0.0.1"], server.server_port
        url = f"http://mine.test:{server.server_port}/note.txt"
        with pytest.raises(ToolError, match="this machine"):
            asyncio.run(web.read_page(url))
        assert net.sent == []
        web._is_public = lambda address: address == "127.0.0.1"
        assert asyncio.run(web.read_page(url)).endswith("Back at five.")


def test_what_cannot_be_read_is_refused_by_cause(web, net):
    def packed(encoding, data):
        return httpx.Response(200, headers={"Content-Encoding": encoding}, stream=httpx.ByteStream(data))

    for cause, answers in {
        "Only http": [moved("file:///notes.txt")],
        "without a user name": [moved("https://other.test@news.test/")],
        "not a web address": [moved("http://news.test:port/")],
        "more than 5 times": [moved("/")] * 6,
        "HTTP 404": [httpx.Response(404)],
        "over 10 MB": [packed("gzip", gzip.compress(bytes(11_000_000)))],
        "not asked for": [packed("gzip, gzip", b"")],
        "need JavaScript": [httpx.Response(200, html="<body><script>draw()</script>")],
        "cannot be reached": [httpx.ReadTimeout("")],
    }.items():
        net.answers = answers
        with pytest.raises(ToolError, match=cause):
            asyncio.run(web.read_page("https://news.test/"))


def test_search_goes_to_the_service_that_the_user_chose(web, net):
    with pytest.raises(ToolError, match="Nothing was sent"):
        asyncio.run(web.search_web("tides"))
    hits = {"results": [{"title": "Tides", "url": "https://news.test/tides", "content": "High at\nnoon."}] * 9}
    net.answers = [httpx.Response(200, json=hits), httpx.Response(200, json=hits), httpx.Response(403)]
    found = [{"title": "Tides", "url": "https://news.test/tides", "text": "High at noon."}] * 5
    net.settings["OLLAMA_API_KEY"] = "key"
    assert asyncio.run(web.search_web("tides")) == found
    net.settings["SEARXNG_URL"] = "http://searx.test:8888/"
    assert asyncio.run(web.search_web("tides & moon")) == found
    assert [(str(request.url), request.headers.get("Authorization")) for request in net.sent] == [
        ("https://ollama.com/api/web_search", "Bearer key"),
        ("http://searx.test:8888/search?q=tides+%26+moon&format=json", None),
    ]
    with pytest.raises(ToolError, match=r"search\.formats"):
        asyncio.run(web.search_web("tides"))


def test_the_web_is_off_at_first_and_a_grant_covers_one_site(ollama, monkeypatch):
    def offered():
        return {tool.name: tool for tool in engine.run(engine.toolbox.offered(engine.owner, Settings()))}

    monkeypatch.setenv("SEARXNG_URL", "http://me:sesame@searx.test")
    with Engine() as engine:
        assert not {"read_page", "search_web"} & offered().keys()
        for entry in engine.toolbox.entries():
            engine.toolbox.rules.set(entry.tool.key, "on", True)
        read, search = offered()["read_page"], offered()["search_web"]
    assert (read.needs_approval, search.needs_approval) == (True, True)
    assert address_of(search, {"query": "tides"}) == address_of(replace(search, sends_to="${SEARXNG_URL}"), {})
    assert address_of(search, {}) == "http://searx.test"
    urls = ["https://news.test/a", "NEWS.test?b", "https://news.test.other.test", "https://news.test@other.test"]
    assert [grant_for(read, {"url": url}).scope == "news.test" for url in urls] == [True, True, False, False]


def test_a_search_waits_for_its_card_shows_its_sources_and_its_grant_is_revoked(start_app, page, ollama):
    class Searxng(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            hit = {"title": "Tides", "url": "https://news.test/tides", "content": "High at noon."}
            self.wfile.write(json.dumps({"results": [hit, hit | {"title": "Moon"}]}).encode())

    asked = []
    with Engine() as engine:
        engine.toolbox.rules.set("shipped:web.py:search_web", "on", True)
    with HTTPServer(("127.0.0.1", 0), Searxng) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        page.goto(start_app("--tool-mode", "native", env={"SEARXNG_URL": address}).url)
        ollama.say(Say(calls=[("search_web", {"query": "tides"})]), "High tide is at noon.")
        send(page, "Search the web for tides.")
        expect(page.locator(".pn-card")).to_contain_text(address)
        assert asked == []
        page.get_by_role("button", name="Allow this site").click()
        expect(page.get_by_text("High tide is at noon.")).to_be_visible()
    expect(page.locator("[class*=st-key-output_] table")).to_contain_text("https://news.test/tides")
    page.get_by_role("link", name="Tools").first.click()
    page.get_by_role("tab", name="Allowed").click()
    expect(page.get_by_text(f"Run search_web on 127.0.0.1:{server.server_port}")).to_be_visible()
    page.get_by_role("button", name="Revoke", exact=True).click()
    expect(page.get_by_text("Nothing is allowed in advance")).to_be_visible()
