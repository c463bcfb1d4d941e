"""`pannier restore`: bring back what a backup holds."""

from pathlib import Path

import click

from pannier.cli.options import FILE
from pannier.core import paths
from pannier.export.restore import restore


@click.command("restore")
@click.argument("file", type=FILE)
def command(file: Path) -> None:
    """Add what the backup FILE holds and the data folder lacks. Nothing is replaced or removed.

    A backup can hold plugins, which are programs, so restore only your own.
    """
    with file.open("rb") as opened:
        click.echo(restore(paths.home(), opened).summary)
