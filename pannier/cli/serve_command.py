"""`pannier serve`: the API, with no page."""

from typing import Any

import click

from pannier.cli.options import shared_options, to_options
from pannier.core.errors import PannierError
from pannier.core.text import printable

DEFAULT_PORT = 8501


@click.command("serve")
@click.option("--port", type=click.IntRange(1, 65535), default=DEFAULT_PORT, metavar="N", show_default=True)
@click.option("--allow", multiple=True, metavar="TOOL", help="Let PANNIER_API_KEY run this tool, which would ask.")
@click.option("--allow-remote", is_flag=True, help="Let PANNIER_API_KEY use a model that is not on this machine.")
@shared_options
def command(port: int, allow: tuple[str, ...], allow_remote: bool, **given: Any) -> None:
    """Serve the OpenAI-compatible API at /v1, with no page. It needs a key: PANNIER_API_KEY, or one from the page."""
    import uvicorn

    from pannier.api.app import Api
    from pannier.api.keys import VARIABLE, Keys
    from pannier.core import paths
    from pannier.engine import Engine
    from pannier.sharing.access import Access
    from pannier.sharing.address import Site, check_free

    access, keys = Access(Site()), Keys(paths.home(), frozenset(allow), allow_remote)
    if given["preset"]:
        raise click.UsageError(f"A client chooses its preset, as the model preset/{given['preset']}")
    if not keys.all():
        raise PannierError(f"The API is off until it has a key; set {VARIABLE}, or make one on the Share page.")
    check_free(access.site.listen, port)
    with Engine(to_options(given)) as engine:
        engine.ready.result()
        engine.run(engine.toolbox.settled())
        for problem in engine.toolbox.problems():
            click.echo(printable(problem), err=True)
        click.echo(f"The API is at {access.owner_url(port)}/v1\nCtrl+C stops it.")
        quiet: dict[str, Any] = {"lifespan": "off", "ws": "none", "log_level": "warning", "proxy_headers": False}
        uvicorn.run(Api(engine, access, keys), host=access.site.listen, port=port, timeout_graceful_shutdown=1, **quiet)
