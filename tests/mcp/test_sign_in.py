import base64
import hashlib
import json
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from pannier.tools.tool import ToolError
from tests.mcp.test_http import Handler, web  # noqa: F401  (a fixture)
from tests.support.app import until


class Guarded(Handler):
    """The same server, and the authorization server that issues its tokens."""

    def json(self, body, status=200):
        self.reply(status, json.dumps(body).encode())

    def header_only(self, status, name, value):
        self.send_response(status)
        self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        server.visited.append(url.path)
        if url.path.startswith("/.well-known/oauth-protected-resource"):
            self.json({"resource": f"{server.url}/mcp", "authorization_servers": [server.url]})
        elif url.path == "/.well-known/oauth-authorization-server":
            steps = ("authorization", "token", "registration", "revocation")
            abilities = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            self.json({"issuer": server.url, **abilities, **{f"{s}_endpoint": f"{server.url}/{s}" for s in steps}})
        elif url.path == "/authorization":
            server.asked = dict(parse_qsl(url.query))
            answer = urlencode({"state": server.asked["state"], **server.answer})
            self.header_only(302, "Location", f"{server.asked['redirect_uri']}?{answer}")
        else:
            self.reply(405)

    def do_POST(self):
        server = self.server
        if self.path == "/mcp" and self.headers["Authorization"] == server.key:
            return super().do_POST()
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/mcp":
            return self.header_only(401, "WWW-Authenticate", "Bearer")
        server.visited.append(self.path)
        if self.path == "/registration":
            return self.json(json.loads(body) | {"client_id": "one"}, 201)
        form = dict(parse_qsl(body))
        digest = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        if digest.decode().rstrip("=") == server.asked["code_challenge"] or form.get("refresh_token") == server.refresh:
            server.key = f"Bearer canary-{len(server.visited)}"
            return self.json({"access_token": server.key[7:], "token_type": "Bearer", "refresh_token": server.refresh})
        return self.json({"error": "invalid_grant"}, 400) if self.path == "/token" else self.json({})


@pytest.fixture
def guarded(web):  # noqa: F811
    web.RequestHandlerClass, web.visited, web.answer, web.refresh = Guarded, [], {"code": "abc"}, "canary-again"
    return web


def sign_in(run):
    run.do(run.server.sign_in())
    httpx.get(until(lambda: run.server.sign_in_link), follow_redirects=True, trust_env=False)
    until(lambda: (run.server.is_signed_in and run.server.status == "connected") or run.server.sign_in_failure)


def test_a_sign_in_lasts_is_renewed_and_stays_secret(launch, guarded, home):
    entry = {"url": f"{guarded.url}/mcp"}
    run = launch(entry)
    assert "wants you to sign in" in run.hub.problems()[0]
    assert guarded.visited == []
    guarded.answer = {"error": "access_denied"}
    sign_in(run)
    assert "declined" in run.server.sign_in_failure
    guarded.answer = {"code": "abc"}
    sign_in(run)

    run = launch(entry)
    guarded.key = "expired"
    assert run.call("echo") == "{}"
    assert guarded.visited.count("/authorization") == 2
    assert run.gated("echo", text=guarded.key).result == '{"text": "Bearer [hidden]"}'

    guarded.key = guarded.refresh = "revoked"
    with pytest.raises(ToolError, match="needs a sign-in"):
        run.call("echo")
    sign_in(run)
    assert run.call("echo") == "{}"
    assert guarded.calls == ["echo"] * 3
    launch.end()
    holders = [path for path in home.rglob("*") if path.is_file() and b"canary" in path.read_bytes()]
    assert holders == [home / "secrets" / "oauth.sqlite3"]


def test_signing_in_and_out_on_the_page(start_app, page, guarded, plugins, tmp_path, home):
    (tmp_path / "mcp.json").write_text(json.dumps({"tracker": {"url": f"{guarded.url}/mcp"}}))
    app = start_app("--plugins", plugins, "--mcp", tmp_path / "mcp.json")
    page.goto(f"{app.url}/tools")
    page.get_by_role("tab", name="MCP servers").click()
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="Open the sign-in page").click()
    expect(page.get_by_text("Connected", exact=True)).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_text("Signed out")).to_be_visible()
    assert "/revocation" in guarded.visited
    assert b"canary" not in (home / "secrets" / "oauth.sqlite3").read_bytes()
