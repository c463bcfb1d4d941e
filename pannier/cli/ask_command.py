"""`pannier ask`: the same engine, in a terminal."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import click

from pannier.chat.conversation import Conversation
from pannier.chat.events import Asked, CallChanged, Decision, Event, Noticed, Working, Wrote
from pannier.chat.job import Job
from pannier.cli.options import FILE, shared_options, to_options
from pannier.core.errors import PannierError
from pannier.core.messages import Call, Message, Usage
from pannier.core.text import printable, shorten
from pannier.defaults import fresh_settings
from pannier.documents.intake import attach
from pannier.engine import Engine
from pannier.prompts.output import load_schema
from pannier.tools.isolation import claim_stdout


@click.command("ask")
@click.argument("messages", nargs=-1, metavar="[MESSAGE]...")
@shared_options
@click.option("--attach", "files_to_attach", type=FILE, multiple=True, metavar="FILE", help="Attach a file.")
@click.option("--schema", type=FILE, metavar="FILE", help="A JSON schema that each answer must fit.")
@click.option("--approve", is_flag=True, help="Approve every call that would ask.")
@click.option("--allow-remote", is_flag=True, help="Let the chat go to a model that is not on this machine.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each turn.")
def command(
    messages: tuple[str, ...],
    files_to_attach: tuple[Path, ...],
    schema: Path | None,
    approve: bool,
    allow_remote: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Chat in the terminal. Each MESSAGE is one turn; with none, type them until `exit` or `/bye`."""
    terminal = Terminal(claim_stdout(), approve, allow_remote, as_json)
    with Engine(to_options(given)) as engine:
        settings = fresh_settings(engine, engine.owner)
        if schema:
            settings = settings.changed(output_schema=load_schema(schema))
        engine.ready.result()
        engine.run(engine.servers.find(settings.model))
        engine.run(engine.toolbox.settled())
        engine.run(engine.toolbox.offered(engine.owner, settings))
        for problem in engine.toolbox.problems():
            aside(problem)
        conversation = Conversation.new(engine, engine.owner, settings)
        store, chat_id = engine.owner.store, conversation.chat_id
        try:
            attachments = [attach(store, chat_id, path.name, path.read_bytes()) for path in files_to_attach]
            for text in messages or typed_messages():
                reply = terminal.follow(conversation.send(text, settings, attachments))
                attachments = []
                if reply.error and (messages or not sys.stdin.isatty()):
                    raise PannierError(reply.error)
                aside(reply.error)
        finally:
            if conversation.chat.head_id is None:
                store.chats.purge(chat_id)


def typed_messages() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            click.secho("> ", nl=False, bold=True, err=True)
        line = sys.stdin.readline()
        if not line or line.strip().lower() in ("exit", "/bye"):
            return
        if line.strip():
            yield line.strip()


def aside(text: str) -> None:
    """Prints to standard error, so that standard output holds only the answer."""
    if text:
        click.secho(printable(text), err=True, dim=True)


def signature(call: Call) -> str:
    return f"{call.name}({json.dumps(call.arguments, ensure_ascii=False)})"


def as_line(reply: Message) -> str:
    usage = reply.usage or Usage()
    fields = {"name", "arguments", "status", "result", "origin", "repairs", "seconds"}
    return json.dumps(
        {
            "reply": reply.text,
            "prompt_tokens": usage.prompt_tokens,
            "reply_tokens": usage.reply_tokens,
            "tool_calls": [call.model_dump(mode="json", include=fields) for call in reply.calls],
            "status": reply.status,
            "mode": reply.mode,
            "notes": [note.label for note in reply.notes],
            "notices": reply.notices,
            "first_token_seconds": usage.first_token_seconds,
            "seconds": usage.seconds,
            "chat": reply.chat_id,
        }
    )


@dataclass
class Terminal:
    out: TextIO
    approve: bool
    allow_remote: bool
    as_json: bool
    _in_line: bool = False

    def follow(self, job: Job) -> Message:
        for event in job.events():
            if isinstance(event, Asked):
                job.answer(event.id, self._decide(event))
            elif not self.as_json:
                self._show(event)
        self._end_line()
        reply = job.reply
        if not self.as_json:
            for note in reply.notes:
                aside(f"{note.source.capitalize()}: {note.label}")
            if reply.status == "length":
                aside("The reply was cut at its length limit; raise --max-tokens for more.")
        elif not (reply.error and reply.is_blank):
            click.echo(as_line(reply), self.out)
        return reply

    def _show(self, event: Event) -> None:
        match event:
            case Wrote(text):
                click.echo(printable(text), self.out, nl=False)
                self._in_line = not text.endswith("\n")
            case CallChanged(call) if call.status in ("ok", "error", "denied"):
                self._end_line()
                aside(f"[{call.status}] {signature(call)}: {shorten(call.result, 200)}")
            case Noticed(text) | Working(text) if text:
                self._end_line()
                aside(text)

    def _end_line(self) -> None:
        if self._in_line:
            click.echo(file=self.out)
            self._in_line = False

    def _decide(self, asked: Asked) -> Decision:
        if self.approve if asked.call else self.allow_remote:
            return "once"
        self._end_line()
        what, flag = (
            (f"Run {signature(asked.call)}", "--approve")
            if asked.call
            else (f"Send this chat to {asked.host}", "--allow-remote")
        )
        if not sys.stdin.isatty():
            aside(f"{what}? Denied, as there is no terminal to ask on; add {flag} to allow it.")
            return "deny"
        if not click.confirm(printable(what) + "?", err=True):
            return "deny"
        return "once" if asked.call else "chat"
