import json

import pytest

from pannier.chat.conversation import Conversation
from pannier.core.errors import PannierError
from pannier.mcp import hub
from tests.support.app import until
from tests.support.scripted import Say


@pytest.fixture(autouse=True)
def rereads_quickly(monkeypatch):
    monkeypatch.setattr(hub, "_REREAD_SECONDS", 0.02)


def asking(run):
    return {tool.name for tool in run.engine.toolbox.known(run.engine.owner) if tool.needs_approval}


def test_a_pasted_command_starts_only_once_agreed_to_and_then_in_every_run(launch, fake):
    run = launch()
    run.do(run.hub.add_text(fake.text()))
    run.do(run.hub.reconnect(run.server))
    run = launch()
    assert (run.server.status, fake.pids) == ("off", [])
    run.agree()
    run = launch()
    assert run.call("echo") == "{}"
    run.do(run.hub.stop(run.server))
    assert not run.tools
    assert launch().server.status == "off"


def test_a_changed_file_stops_its_server_and_ends_its_trust(launch, fake):
    run = launch()
    run.do(run.hub.add_file(f'"{fake.config()}"'))
    run.agree()
    run.do(run.hub.set_trusted(run.server, True))
    assert not asking(run)
    run.engine.toolbox.rules.set(run.engine.toolbox.entries()[0].tool.key, "asks", False)
    shown = run.server
    fake.config(env={"FAKE_MODE": "other"})
    until(lambda: run.hub.has_changed(run.server))
    assert (run.tools, len(fake.pids)) == ({}, 1)
    with pytest.raises(PannierError, match="just changed"):
        run.do(run.hub.agree(shown))
    run = launch()
    assert "changed" in run.hub.problems()[0]
    run.agree()
    assert asking(run) == set(run.tools)


def test_what_is_off_stays_off_when_a_server_changes_or_gets_another_name(launch, fake):
    def states(run, source):
        return {(one.on, one.tool.needs_approval) for one in run.engine.toolbox.entries() if one.tool.source == source}

    run = launch()
    run.do(run.hub.add_text(fake.text()))
    run.agree()
    for entry in run.engine.toolbox.entries():
        run.engine.toolbox.rules.set(entry.tool.key, "on", False)
        run.engine.toolbox.rules.set(entry.tool.key, "asks", False)
    run = launch()
    assert states(run, "fake") == {(False, False)}
    run.do(run.hub.add_text(fake.text(env={"FAKE_MODE": "other"})))
    run.agree()
    assert states(run, "fake") == {(False, True)}
    assert states(launch(fake.config()), "fake-2") == {(False, True)}


def test_a_grant_holds_for_one_program_and_can_be_revoked(launch, fake, ollama, settings, tmp_path):
    def asks(run, answer="chat"):
        ollama.say(Say(calls=[("echo", {})]), "Done.")
        job = Conversation(run.engine, run.engine.owner, chat_id).send("Go.", settings)
        until(lambda: job.asked or job.ended.is_set())
        if asked := job.asked:
            job.answer(asked.id, answer)
        job.wait(60)
        return bool(asked)

    run = launch(fake.config())
    chat_id = Conversation.new(run.engine, run.engine.owner, settings).chat_id
    assert asks(run)
    assert not asks(launch(fake.config()))
    run = launch(fake.config(cwd=str(tmp_path)))
    assert asks(run)
    grants = run.engine.owner.store.grants
    grants.revoke(chat_id, grants.all()[0][2])
    assert asks(run, "deny")


def test_a_file_given_on_the_command_line_is_agreed_to_only_as_it_was(launch, fake):
    run = launch(fake.config())
    fake.config("other")
    until(lambda: run.hub.has_changed(run.server))
    assert run.server.status == "off"
    assert launch().hub.servers == []


def test_a_restored_list_of_files_is_followed_without_starting_anything(launch, fake):
    run = launch()
    run.engine.owner.store.preferences.set(hub._FILES, [str(fake.config())])
    assert until(lambda: run.hub.servers)[0].status == "off"


def test_a_half_saved_file_leaves_its_servers_running(launch, fake):
    run = launch(fake.config())
    fake.file.write_text("{")
    assert "ends too early" in until(run.hub.problems)[0]
    assert run.call("echo") == "{}"


def test_a_broken_file_on_the_command_line_is_refused(launch, fake):
    fake.file.write_text("[]")
    with pytest.raises(PannierError, match="mcpServers"):
        launch(fake.file)


def test_removing_forgets_the_keys_and_leaves_the_users_file(launch, fake, home):
    listed = json.dumps({"servers": {"fake": fake.entry(), "second": fake.entry()}})
    fake.file.write_text(listed)
    run = launch()
    run.do(run.hub.add_file(str(fake.file)))
    run.do(run.hub.add_text(fake.text(env={"FAKE_KEY": "opensesame"})))
    assert [server.name for server in run.hub.servers] == ["fake", "second", "fake-2"]
    run.do(run.hub.remove(run.hub.servers[2]))
    run.do(run.hub.remove(run.server))
    assert [server.name for server in launch().hub.servers] == ["second"]
    assert fake.file.read_text() == listed
    assert "opensesame" not in (home / "secrets" / "mcp.json").read_text()


def test_a_vs_code_input_is_asked_for(launch, fake):
    run = launch(fake.config(env={"FAKE_LOGIN": "${input:api-key}"}))
    assert "needs a value for api-key" in run.hub.problems()[0]
    run.do(run.hub.give_inputs(run.server, {"api-key": "open-sesame"}))
    run.agree()
    assert json.loads(run.gated("leak").result)[1] == {"FAKE_LOGIN": "[hidden]"}


def test_damaged_saved_servers_are_reported_and_not_overwritten(launch, fake, home):
    saved = home / "secrets" / "mcp.json"
    saved.parent.mkdir(parents=True)
    saved.write_text('{"pasted": ')
    run = launch()
    assert "cannot be read" in run.hub.problems()[0]
    with pytest.raises(PannierError, match="cannot be read"):
        run.do(run.hub.add_text(fake.text()))
    assert saved.read_text() == '{"pasted": '


def test_a_password_that_is_an_ordinary_word_spoils_no_data(launch, fake):
    run = launch(fake.config(env={"PGHOST": "db.example", "PGPASSWORD": "postgres"}))
    data = "postgresql 16 on db.example, owned by postgres"
    assert data in run.gated("echo", text=data).result
    assert "postgres://me:[hidden]@db.example" in run.gated("echo", text="postgres://me:postgres@db.example").result


def test_secrets_are_stored_nowhere_but_in_their_folder(launch, fake, ollama, settings, home, capfd, caplog):
    run = launch()
    arguments = ["--token", "canary-one", "postgres://me:canary-two@db/shop"]
    run.do(run.hub.add_text(fake.text(*arguments, env={"FAKE_KEY": 'canary-"three"', "FAKE_ZONE": "Europe/Berlin"})))
    run.agree()
    run.do(run.hub.set_trusted(run.server, True))
    ollama.say(Say(calls=[("leak", {})]), "Done.")
    [call] = Conversation.new(run.engine, run.engine.owner, settings).send("Go.", settings).wait(60).calls
    assert json.loads(call.result) == [
        ["--token", "[hidden]", "postgres://me:[hidden]@db/shop"],
        {"FAKE_KEY": "[hidden]", "FAKE_ZONE": "Europe/Berlin"},
    ]
    launch.end()
    holders = [path for path in home.rglob("*") if path.is_file() and b"canary" in path.read_bytes()]
    assert holders == [home / "secrets" / "mcp.json"]
    assert "canary" not in f"{ollama.requests}{capfd.readouterr()}{caplog.text}"
