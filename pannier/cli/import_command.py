"""`pannier import`: a chat of ours, or another app's export."""

import sys
from pathlib import Path

import click

from pannier.cli.options import FILE
from pannier.core import paths
from pannier.core.text import printable
from pannier.export.importing import import_file
from pannier.store import Store
from pannier.store.user import OWNER_ID, User


@click.command("import")
@click.argument("file", type=FILE)
def command(file: Path) -> None:
    """Add the chats in FILE: a Pannier chat as JSON, or an export of ChatGPT, Claude or Open WebUI."""
    bar = click.progressbar(length=100, label="Importing", file=sys.stderr, hidden=not sys.stderr.isatty())
    with file.open("rb") as opened, bar:
        owner = User(OWNER_ID, Store(paths.home()))
        imported = import_file(owner, opened, lambda share: bar.update(int(100 * share) - bar.pos))
    click.echo(imported.summary)
    for line in imported.left_out:
        click.echo(f"Left out: {printable(line)}.")
