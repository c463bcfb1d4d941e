"""`pannier export`: a chat as a file."""

from pathlib import Path

import click

from pannier.core import paths
from pannier.core.errors import PannierError
from pannier.export.files import new_file
from pannier.export.formats import FORMATS
from pannier.export.transcript import local_time
from pannier.store import Store


@click.command("export")
@click.argument("chat_id", metavar="[CHAT]", required=False)
@click.option("--format", "kind", type=click.Choice(list(FORMATS)), help="By default, by FILE's ending, or html.")
@click.option("-o", "--output", type=click.Path(path_type=Path), metavar="FILE", help="A new file; - prints it.")
@click.option("--list", "only_list", is_flag=True, help="List the chats and their ids.")
def command(chat_id: str | None, kind: str | None, output: Path | None, only_list: bool) -> None:
    """Save a chat as HTML, Markdown or JSON. CHAT is its id, as in the page's address; by default, the latest."""
    store = Store(paths.home())
    if only_list:
        for listing in store.chats.recent(-1):
            title = "".join(filter(str.isprintable, listing.title))
            click.echo(f"{listing.id}  {local_time(listing.updated)}  {title}")
        return
    chat = store.chats.get(chat_id or next((listing.id for listing in store.chats.recent(1)), ""))
    if chat is None:
        raise PannierError("There is no such chat; `pannier export --list` shows the ones there are.")
    ending = output.suffix.lower() if output else ""
    by_ending = next((name for name, one in FORMATS.items() if one.suffix == ending), "html")
    chosen = FORMATS[kind or by_ending]
    text = chosen.write(store, chat)
    if output == Path("-"):
        click.echo(text.encode(), nl=False)
        return
    path = output or Path(chosen.file_name(chat))
    with new_file(path) as file:
        file.write(text.encode())
    click.echo(f"Saved {path}.")
