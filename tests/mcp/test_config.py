import json
from pathlib import Path

import pytest

from pannier.core import secrets
from pannier.core.errors import PannierError
from pannier.mcp.catalog import Source, list_servers
from pannier.mcp.config import parse_config, read_config
from pannier.mcp.saved import Saved

NOTES = {"notes": {"command": "npx", "args": ["https://example.com/a", "/home/zoë/Bücher, }"]}}
CLEAN = json.dumps({"mcpServers": NOTES}, indent=2, ensure_ascii=False)


@pytest.fixture(autouse=True)
def no_known_secrets(monkeypatch):
    monkeypatch.setattr(secrets, "_spellings", [])


def listing(entry, path=None):
    return list_servers([Source({"one": entry}, path)], Saved())[0]


def shown(entry):
    found = listing(entry)
    secrets.remember(*found.secrets)
    return found.describe(lambda text: secrets.redact(text, strict=True))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = "// mine\n" + CLEAN.replace("]", "], /* last */").replace("mcpServers", "servers")
    (tmp_path / "mcp.json").write_text(text, encoding, newline="\r\n")
    assert read_config(tmp_path / "mcp.json") == NOTES


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(NOTES),
        json.dumps(NOTES)[1:-1] + ",",
        CLEAN[1:-1],
        f"```json\n{CLEAN}\n```",
        json.dumps({"editor.tabSize": 2, "mcp": {"servers": NOTES}}),
        json.dumps({"mcpServers": NOTES | {"old": {"command": "x", "disabled": True}}}),
        json.dumps({"mcpServers": NOTES | {"old": {"command": "x", "enabled": False}}}),
    ],
)
def test_the_shapes_that_people_paste(text):
    assert parse_config(text) == NOTES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "is empty"),
        ('// one\n// two\n{"servers":\n {"a": {"command": "C:\\Users\\opensesame"}}}', "line 4: write each backslash"),
        ('{"servers": {“opensesame”: {}}}', "straight double quotes"),
        ('{"servers": {"a": {"command": "opensesame"}', "ends too early"),
        ('{"servers": {"a": {"command": "x"}, "a": {"command": "y"}}}', '"a" twice'),
        ('{"command": "opensesame"}', '"mcpServers" or "servers"'),
        pytest.param("[" * 100_000, "too deep", id="deep"),
        pytest.param(" " * 3_000_000, "over 2 MB", id="large"),
    ],
)
def test_a_bad_config_is_refused_by_cause_without_being_quoted(text, cause):
    with pytest.raises(PannierError, match=cause) as refusal:
        parse_config(text)
    assert "opensesame" not in str(refusal.value)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({}, '"command" or a "url"'),
        ({"command": "x", "args": "--key opensesame"}, '"args" is wrong'),
        ({"url": "example.com/mcp?key=opensesame"}, "not a web address"),
        ({"url": "https://example.com", "headers": {"Key": "opensesame\nmore"}}, "line break"),
        ({"command": "x", "env": {"A": "${env:PANNIER_UNSET}"}}, "variable PANNIER_UNSET"),
        ({"command": "${workspaceFolder}/x"}, "pasted text lacks"),
    ],
)
def test_a_bad_entry_names_its_fault(entry, cause):
    assert cause in listing(entry).fault
    assert "opensesame" not in listing(entry).fault


def test_variables_and_an_env_file_are_filled_in(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP", "north")
    (tmp_path / ".env").write_text("LEVEL=3\nPORT=1\n", "utf-8-sig")
    arguments = ["${workspaceFolder}", "~/a", "${env:SHOP}", "${PANNIER_UNSET:-b}", "${PORT}", 7]
    entry = {"command": "x", "args": arguments, "env": {"PORT": 80, "ON": True}, "envFile": ".env"}
    found = listing(entry, tmp_path / ".vscode" / "mcp.json")
    assert found.spec.args == [str(tmp_path), f"{Path.home()}/a", "north", "b", "${PORT}", "7"]
    assert found.spec.env == {"LEVEL": "3", "PORT": "80", "ON": "true"}
    assert found.inherited == ("SHOP",)


@pytest.mark.parametrize(
    "entry",
    [
        {"env": {"DB_PASSWORD": "sesame"}},
        {"env": {"ANYTHING": "xx-4sesame9Zx81kQp0"}},
        {"env": {"DATABASE": "postgres://me:sesame@db/shop"}},
        {"env": {"HEADERS": '{"Authorization": "Bearer sesame"}'}},
        {"args": ["--api-key", "sesame"]},
        {"args": ["--apiKey=sesame"]},
        {"args": ["-e", "GITHUB_PAT=sesame"]},
        {"args": ["--env=MY_TOKEN=sesame"]},
        {"args": ["--header", "X-Api-Key: sesame"]},
        {"args": ["Server=db;Password=sesame;"]},
        {"env": {"CONNECTION": "Server=db;Password=open sesame;"}},
        {"args": ["sk_live_4sesame99Zx81kQp0"]},
        {"args": ["https://example.com/mcp?user=me&access_token=sesame"]},
        {"command": None, "url": "https://example.com/s/4sesame99Zx81kQp0aa7712/mcp"},
        {"command": None, "url": "https://example.com", "headers": {"Authorization": "Basic sesame"}},
    ],
)
def test_a_secret_is_found_wherever_it_is_given(entry):
    text = shown({"command": "x"} | entry)
    assert "[hidden]" in text
    assert "sesame" not in text


def test_plain_settings_are_not_secrets(tmp_path):
    env = {
        "TZ": "America/New_York",
        "PGHOST": "shop.c9akc1iq3xyz.eu-west-1.rds.example",
        "PGDATABASE": "sales_2024_prod",
        "JIRA_LOGIN": "ana.ruiz@example.com",
        "JIRA_PROJECT_KEY": "SHOP-EU",
        "TENANT_ID": "3f2a9c1e-7b4d-4e8a-9c1f-5d6e7a8b9c0d",
        "STAGE": "acme-prod2024backup-eu",
        "AUTH_SERVER": "login.example.com",
        "SORT_KEY": "created_at",
        "KEY_PREFIX": "user:",
        "TOKEN_LIMIT": "100000000",
        "PROXY_BYPASS": "intranet.example",
        "USE_AUTH": "true",
        "AUTH_TYPE": "oauth2",
        "TOKEN_URL": "https://example.com/v1/token",
        "GOOGLE_APPLICATION_CREDENTIALS": "/srv/keys/shop.json",
        "PWD": str(tmp_path),
    }
    arguments = ["-y", "@modelcontextprotocol/server-filesystem", "mcp-server-time-2026", "--max-tokens", "4096"]
    arguments += ["--project-id", "a1b2c3d4e5f6a7b8c9d0", "--tenantId=a1b2c3d4e5f6a7b8c9d0"]
    assert listing({"command": "npx", "args": arguments, "env": env}).secrets <= {""}


def test_nulls_and_other_programs_names_for_the_address_are_accepted():
    assert listing({"command": "x", "env": {"A": None, "B": 1}, "cwd": None}).spec.env == {"B": "1"}
    assert listing({"type": "local", "command": "x", "env": [], "url": ""}).fault == ""
    assert listing({"type": "SSE", "url": "", "serverUrl": "https://example.com"}).spec.type == "sse"
    [entry] = parse_config('"docs": {"httpUrl": "https://example.com/mcp", "headers": {"A": null}}').values()
    assert (listing(entry).spec.url, listing(entry).spec.headers) == ("https://example.com/mcp", {})


def test_characters_that_could_disguise_a_command_are_spelled_out():
    assert shown({"command": "sh", "args": ["a\n\u202eb"]}) == r"sh 'a\n\u202eb'"
