"""`pannier` with no command: the web app."""

import gc
from typing import Any

import click

from pannier.cli.options import shared_options, to_options


@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="By default, the first free one from 8501.")
@click.option("--no-browser", is_flag=True, help="Do not open the page.")
@click.option("--share", is_flag=True, help="Serve the local network, with a secret link for teammates.")
@click.option("--host", metavar="ADDRESS", help="With --share, the address to serve.")
@shared_options
@click.version_option(package_name="pannier")
@click.pass_context
def web_options(
    context: click.Context, /, port: int | None, no_browser: bool, share: bool, host: str | None, **given: Any
) -> None:
    """Chat with a local model that has tools, and see all that it saw and did. With no command, opens the web app."""
    if context.invoked_subcommand:
        if port or no_browser or share or host or any(value not in (None, False) for value in given.values()):
            raise click.UsageError(
                f"Put options after the command, as in `pannier {context.invoked_subcommand} --model`"
            )
        return
    if host and not share:
        raise click.UsageError("--host needs --share, which guards the page with secret links")
    gc.disable()  # imports make no garbage worth finding; the server turns it back on as it starts
    from pannier.ui.server import serve

    serve(to_options(given), port=port, open_browser=not no_browser, share=share, host=host)
