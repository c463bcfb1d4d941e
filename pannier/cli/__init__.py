"""The `pannier` command."""

import importlib
import sys

import click

from pannier.cli.web import web_options
from pannier.core.errors import PannierError

# Each is a module here with a function `command`, imported only when it is used.
COMMANDS = ("ask", "setup", "mcp", "check", "export", "import", "backup", "restore")


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"pannier.cli.{cmd_name}_command").command
        return command


def main() -> None:
    # httpx loads its own command line, and rich with it, unless that import fails. It is a tenth of a start.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    group = click.group("pannier", cls=LazyGroup, invoke_without_command=True)(web_options)
    try:
        sys.exit(group.main(prog_name="pannier", standalone_mode=False))
    except click.UsageError as error:
        sys.exit(f"{error.format_message().rstrip('.')}; add --help to see what the command takes.")
    except (PannierError, click.ClickException) as error:
        sys.exit(str(error))
    except click.Abort:
        sys.exit(130)
