"""The `pannier` command."""

import importlib
import logging
import sys
import traceback
from contextlib import suppress

import click

from pannier.cli.web import web_options
from pannier.core.errors import PannierError
from pannier.core.text import printable

# Each is a module here with a function `command`, imported only when it is used.
COMMANDS = ("ask", "serve", "setup", "mcp", "check", "export", "import", "backup", "restore")


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"pannier.cli.{cmd_name}_command").command
        return command


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def main() -> None:
    # httpx loads its own command line, and rich with it, unless that import fails. It is a tenth of a start.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    group = click.group("pannier", cls=LazyGroup, invoke_without_command=True)(web_options)
    # An error may quote a server, a file or a tool, so none reaches the terminal as it is.
    if logging.lastResort:
        logging.lastResort.setFormatter(_PrintableFormatter())
    try:
        sys.exit(group.main(prog_name="pannier", standalone_mode=False))
    except click.Abort:
        sys.exit(130)
    except click.UsageError as error:
        problem = f"{error.format_message().rstrip('.')}; add --help to see what the command takes."
    except (PannierError, click.ClickException) as error:
        problem = str(error)
    except OSError as error:
        what = f"{error.filename} could not be read or written" if error.filename else "Reading or writing failed"
        problem = f"{what} ({error.strerror or error}); check the disk and try again."
        with suppress(OSError):  # or Python would try to write the rest again as it exits, and print that error too
            sys.stdout.close()
    except Exception:
        problem = traceback.format_exc()
    sys.exit(printable(problem))
