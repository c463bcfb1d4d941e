"""`pannier import`: chats from JSON exports."""

from pathlib import Path

import click

from pannier.cli.options import FILE
from pannier.core import paths
from pannier.core.text import counted
from pannier.export.chat_file import MAX_FILE_BYTES, import_chat
from pannier.store import Store


@click.command("import")
@click.argument("file", type=FILE)
def command(file: Path) -> None:
    """Add the chat in FILE, a JSON export, as a new chat."""
    store = Store(paths.home())
    with file.open("rb") as opened:
        chat = import_chat(store, opened.read(MAX_FILE_BYTES + 1))
    click.echo(f"Imported {counted(len(store.messages.all(chat.id)), 'message')} as chat {chat.id}.")
