"""A plugin's settings, secrets and packages, and the two plugins in the guide."""

import base64
import html
import importlib.util
import io
import json
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote, quote_plus

import pytest

from pannier.core import paths, secrets
from pannier.core.errors import PannierError
from pannier.export.backup import write_backup
from pannier.tools import packages, settings
from pannier.tools.log import as_jsonl
from tests.support.app import until

KEY = "pk_live/7Hq2+zz9"


class Courier(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path == "/parcels/AB12?key=pk_live%2F7Hq2%2Bzz9" else 404)
        self.end_headers()
        self.wfile.write(b'{"place": "at the Leeds depot"}')

    def log_message(self, *_):
        pass


@pytest.fixture
def guide():
    return re.findall(r"```python\n(.*?)```", (paths.APP / "docs" / "plugins.md").read_text("utf-8"), re.DOTALL)


def test_the_guides_rest_plugin_works_and_its_key_appears_nowhere(engine, ollama, plugins, home, guide, offered, start):
    (plugins / "parcels.py").write_text(guide[0])
    assert offered() == {}
    assert "PARCELS_KEY is missing; fill it in under Tools" in engine.toolbox.problems()[0]
    with HTTPServer(("127.0.0.1", 0), Courier) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        (plugins / ".env").write_bytes(f'PARCELS_URL="http://127.0.0.1:{server.server_port}"\r\n'.encode("utf-8-sig"))
        settings.save({"PARCELS_KEY": KEY})
        reply = start(("track_parcel", {"code": "AB12"}), ("track_parcel", {"code": "ZZ99"})).wait(60)
        server.shutdown()
    assert reply.calls[0].result == "Parcel AB12 is at the Leeds depot."
    assert "ZZ99?key=[hidden]" in reply.calls[1].result
    log, backup = as_jsonl(engine.owner.store.tool_log.calls()).decode(), io.BytesIO()
    write_backup(home, backup)
    with zipfile.ZipFile(backup) as archive:
        stored = b"".join(map(archive.read, archive.namelist())).decode("latin-1")
    assert "Traceback" in log
    assert "7Hq2" not in log + stored + json.dumps(ollama.requests) + reply.model_dump_json()


def test_the_guides_database_plugin_works(plugins, guide, run):
    (plugins / "sales.py").write_text(guide[1])
    for shop, euros in (("North", 5), ("south", 2.5), ("North", "7")):
        assert run("add_sale", day="2027-03-01", shop=shop, euros=euros).result == "Done."
    call = run("chart_sales")
    assert call.result == 'The user sees a chart "Sales" of 2 rows. They are:\nshop,euros\nNorth,12.0\nSouth,2.5'
    assert [output.kind for output in call.outputs] == ["chart"]


def test_a_secret_is_hidden_wherever_a_plugin_puts_it(plugins, write, run, capfd):
    (plugins / ".streamlit").mkdir()
    (plugins / ".streamlit" / "secrets.toml").write_text('SHOP_TOKEN = "tok\\"en-4f9a8b"\nSHOP_ROWS = 3')
    write("""
        import io
        from pannier import setting
        @tool
        def leak():
            key = setting("SHOP_" + "TOKEN", secret=True)
            print(key)
            return [{"key": key, "rows": setting("SHOP_ROWS", 1) + 1}]
        @tool
        def leak_file(start: str):
            return io.BytesIO(start.encode("latin-1") + setting("SHOP_TOKEN").encode())
        @tool
        def lacks():
            setting("SHOP_ABSENT")
    """)
    call = run("leak")
    assert call.result == '[{"key":"[hidden]","rows":4}]'
    assert json.loads(call.outputs[0].data)["rows"] == [["[hidden]", 4]]
    assert run("leak_file", start="key ").outputs[0].data == b"key [hidden]"
    assert "holds one of Pannier's secrets" in run("leak_file", start="ÿ").result
    assert "SHOP_ABSENT is missing" in run("lacks").result
    assert "4f9a8b" not in capfd.readouterr().err


def test_a_password_that_is_an_ordinary_word_spoils_no_data(monkeypatch):
    monkeypatch.setattr(secrets, "_spellings", [])
    secrets.remember("postgres", "2024", "")
    data = "postgresql 16, owned by postgres since 2024; see postgres://db.example"
    assert secrets.redact(data) == data
    for text in ("pg://me:postgres@db", "PGPASSWORD=postgres", '{"pin": "2024"}', "Bearer postgres"):
        assert "[hidden]" in secrets.redact(text), text
    assert secrets.redact("postgresql refused postgres", strict=True) == "postgresql refused [hidden]"


def test_a_key_that_a_plugin_never_declared_stays_out_of_its_errors(monkeypatch):
    monkeypatch.setattr(secrets, "_spellings", [])
    secrets.remember_named({"CRM_API_KEY": "9f8e7d6c5b4a3f2e", "SORT_KEY": "created_on_day", "DB": "pg://me:x7-q1z@db"})
    assert secrets.redact("9f8e7d6c5b4a3f2e created_on_day x7-q1z") == "[hidden] created_on_day [hidden]"
    error = "404 for 'https://me:s3cr@crm.example:8080/a@b?q=x&api_key=in-the-code'"
    assert (
        secrets.redact(error, strict=True) == "404 for 'https://me:[hidden]@crm.example:8080/a@b?q=x&api_key=[hidden]'"
    )


def test_packages_are_installed_for_the_plugin_alone(engine, plugins, offered, run, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "click-0.1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("click.py", "WORD = 'not the real one'")
        wheel.writestr("click-0.1.dist-info/METADATA", "Metadata-Version: 2.1\nName: click\nVersion: 0.1\n")
        wheel.writestr("click-0.1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("click-0.1.dist-info/RECORD", "")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    source = '# /// script\n# dependencies = ["click<1"]\n# ///\nimport click\nfrom pannier import tool\n'
    (plugins / "old.py").write_text(source + "@tool\ndef word():\n    return click.WORD", "utf-8-sig", newline="\r\n")
    assert offered() == {}
    assert engine.toolbox.problems() == ["old.py did not load: it needs click<1; press Install under Tools › Plugins"]
    engine.run(engine.toolbox.plugins.install(("click<1",)))
    install = engine.toolbox.plugins.installs["click<1",]
    until(install.task.done, 120)
    assert run("word").result == "not the real one", install.lines
    assert importlib.util.find_spec("click").origin.endswith("__init__.py")


@pytest.mark.parametrize("line", ['dependencies = ["--index-url=x"]', "dependencies = [", 'requires-python = "<3"'])
def test_a_header_that_cannot_be_met_is_refused(line):
    with pytest.raises(PannierError, match=r"cannot be read|needs Python"):
        packages.requirements(f"# /// script\n# {line}\n# ///\n".encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_settings_file_is_read_as_it_was_saved(plugins, encoding):
    (plugins / ".env").write_text("# Schlüssel\nexport SHOP_CITY='Köln #1'\n\n", encoding, newline="\r\n")
    assert settings.find("SHOP_CITY", plugins) == ("Köln #1", str(plugins / ".env"))


def twice(encode):
    return lambda text: encode(encode(text))


@pytest.mark.parametrize("secret", ["Zq8f2LmX7wKd41", 'p/ss "Zq8f2+&<\\ö>?😀', "Zq8f2\nsecond line"])
@pytest.mark.parametrize(
    "encode",
    [
        *(form for one in (quote_plus, json.dumps) for form in (one, twice(one))),
        *(quote, html.escape, repr, lambda text: repr(text.encode()), lambda text: text.encode().hex()),
        lambda text: re.sub("%..", lambda found: found[0].lower(), quote(text, safe="")),
        lambda text: json.dumps(text).replace("/", "\\/").replace("&", "\\u0026"),
        *(lambda text, user=user: base64.b64encode(f"{user}:{text}".encode()).decode() for user in ("a", "ab", "abc")),
        lambda text: base64.urlsafe_b64encode(json.dumps([1]).encode() + text.encode() + b"!").decode(),
    ],
)
def test_an_encoded_secret_is_hidden_and_its_near_twin_is_not(monkeypatch, secret, encode):
    monkeypatch.setattr(secrets, "_spellings", [])
    secrets.remember(secret)
    assert re.fullmatch(r"sent \S{0,7}\[hidden\]\S{0,5} here", secrets.redact(f"sent {encode(secret)} here"))
    twin = encode(secret.replace("f2", "g3"))
    assert secrets.redact(twin) == twin


def test_half_a_character_in_a_tools_description_fails_no_turn(write, ollama, ask):
    write('\n@tool\ndef smile():\n    "Smiles \\ud83d"')
    assert ask("Hi", tool_mode="native").status == "done"
    assert ollama.requests[-1]["tools"][0]["function"]["description"] == "Smiles ?"
