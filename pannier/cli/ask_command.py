"""`pannier ask`: the same engine, in a terminal."""

import io
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from pannier.api.chat import drop_if_empty, open_chat
from pannier.api.report import report
from pannier.chat.events import Asked, CallChanged, Decision, Event, Noticed, Working, Wrote
from pannier.chat.job import Job
from pannier.cli.options import FILE, shared_options, to_options
from pannier.cli.piped import PipedInput, may_be_in_pipeline
from pannier.core.errors import PannierError
from pannier.core.messages import Call, Message
from pannier.core.text import printable, shorten
from pannier.documents import intake
from pannier.engine import Engine
from pannier.prompts.output import load_schema

PATH = click.Path(exists=True, allow_dash=True, path_type=Path)
STANDARD_INPUT = Path("-")


@click.command("ask")
@click.argument("messages", nargs=-1, metavar="[MESSAGE]...")
@shared_options
@click.option("--attach", type=PATH, multiple=True, metavar="PATH", help="A file, a folder to search, or - for input.")
@click.option("--chat", "chat_id", metavar="ID", help="Continue a saved chat.")
@click.option("--schema", type=FILE, metavar="FILE", help="A JSON schema that each answer must fit.")
@click.option("--approve", is_flag=True, help="Approve every call that would ask.")
@click.option("--allow-remote", is_flag=True, help="Let the chat go to a model that is not on this machine.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each turn.")
def command(
    messages: tuple[str, ...],
    attach: tuple[Path, ...],
    chat_id: str | None,
    schema: Path | None,
    approve: bool,
    allow_remote: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Chat in the terminal. Each MESSAGE is one turn; with none, type them until `exit` or `/bye`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    terminal = Terminal(approve, allow_remote, as_json)
    if STANDARD_INPUT in attach and not messages:
        raise click.UsageError("--attach - needs a MESSAGE, as standard input cannot hold both")
    piped = PipedInput(intake.MAX_MEGABYTES * 2**20) if messages and not is_interactive() else None
    with Engine(to_options(given)) as engine:
        conversation, settings = open_chat(engine, engine.options, chat_id, **_settings(attach, schema))
        for problem in engine.toolbox.problems():
            aside(problem)
        store = engine.owner.store
        try:
            if settings.library:
                engine.run(engine.indexer.update(settings.library, None, _show_progress))
            files = [(path.name, _read(path)) for path in attach if path != STANDARD_INPUT and not path.is_dir()]
            if piped and (data := _piped(piped, is_expected=STANDARD_INPUT in attach)).strip():
                files.append(("piped input", data))
            attachments = [intake.attach(store, conversation.chat_id, name, data) for name, data in files]
            for text in messages or typed_messages():
                reply = terminal.follow(conversation.send(text, settings, attachments))
                attachments = []
                if reply.error and (messages or not is_interactive()):
                    raise PannierError(reply.error)
                aside(reply.error)
        finally:
            drop_if_empty(conversation)


def _settings(attach: tuple[Path, ...], schema: Path | None) -> dict[str, Any]:
    folders = [str(path.resolve()) for path in attach if path.is_dir()]
    if len(folders) > 1:
        raise click.UsageError("--attach takes only one folder")
    return ({"library": folders[0]} if folders else {}) | ({"output_schema": load_schema(schema)} if schema else {})


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        click.secho(f"{printable(text):<60}\r", nl=False, err=True, dim=True)


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(intake.MAX_MEGABYTES * 2**20 + 1)


def _piped(piped: PipedInput, is_expected: bool) -> bytes:
    if not (is_expected or piped.has_begun()):
        if not may_be_in_pipeline():
            aside("Standard input is open but silent, so nothing of it is attached; `--attach -` waits for it.")
            return b""
        aside("Waiting for piped input; if none is to come, run this with its input closed.")
    return piped.whole()


def is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def typed_messages() -> Iterator[str]:
    while True:
        if is_interactive():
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


@dataclass
class Terminal:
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
        if unsupported := [reply.text[figure.start : figure.end] for figure in reply.figures if not figure.source]:
            aside(f"Unsupported by any result, passage or message: {', '.join(dict.fromkeys(unsupported))}")
        if not self.as_json:
            for note in reply.notes:
                aside(f"{note.source.capitalize()}: {note.label}")
            if reply.status == "length":
                aside("The reply was cut at its length limit; raise --max-tokens for more.")
        elif not (reply.error and reply.is_blank):
            click.echo(json.dumps(report(reply)))
        return reply

    def _show(self, event: Event) -> None:
        match event:
            case Wrote(text):
                click.echo(printable(text), nl=False)
                self._in_line = not text.endswith("\n")
            case CallChanged(call) if call.status in ("ok", "error", "denied"):
                self._end_line()
                aside(f"[{call.status}] {signature(call)}: {shorten(call.result, 200)}")
            case Noticed(text) | Working(text) if text:
                self._end_line()
                aside(text)

    def _end_line(self) -> None:
        if self._in_line:
            click.echo()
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
        if asked.call and asked.call.repairs:
            what += f" ({'; '.join(asked.call.repairs)})"
        if asked.call and asked.host:
            what += f", which sends this to {asked.host}"
        if not is_interactive():
            aside(f"{what}? Denied, as there is no terminal to ask on; add {flag} to allow it.")
            return "deny"
        if not click.confirm(printable(what) + "?", err=True):
            return "deny"
        return "once" if asked.call else "chat"
