"""`pannier backup`: the data folder as one file."""

from pathlib import Path

import click

from pannier.core import paths
from pannier.core.text import printable
from pannier.export.backup import backup_name, write_backup
from pannier.export.files import new_file


@click.command("backup")
@click.argument("file", type=click.Path(path_type=Path), required=False)
def command(file: Path | None) -> None:
    """Save everything but secrets and models in FILE, a new zip file. Pannier may be running."""
    path = file or Path()
    if path.is_dir():
        path /= backup_name()
    with new_file(path) as opened:
        contents = write_backup(paths.home(), opened)
    click.echo(f"Saved {path}.")
    for note in contents.notes:
        click.echo(f"Left out: {printable(note)}.")
