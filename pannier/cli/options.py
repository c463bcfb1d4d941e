"""The options that the web app and `ask` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from pannier.core.settings import Options, Settings, ToolChoice, ToolMode

F = TypeVar("F", bound=Callable[..., Any])

FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)

_SHARED = (
    click.option("--model", metavar="NAME", help="The model to use."),
    click.option("--preset", metavar="NAME", help="The preset to start from."),
    click.option("--system", metavar="TEXT", help="The system prompt."),
    click.option("--temperature", type=click.FloatRange(0, 2), metavar="X", help="Higher is more varied."),
    click.option("--max-tokens", type=click.IntRange(1), metavar="N", help="The longest answer."),
    click.option("--context", type=click.IntRange(256), metavar="N", help="The context size in tokens."),
    click.option("--plugins", type=FOLDER, metavar="DIR", help="Plugins to use in place of the shipped ones."),
    click.option("--mcp", type=FILE, metavar="FILE", help="A JSON file of MCP servers to start."),
    click.option("--files", type=FOLDER, metavar="DIR", help="The folder that the files plugin may read."),
    click.option("--no-tools", is_flag=True, help="Offer the model no tools."),
    click.option("--tool-mode", type=click.Choice(get_args(ToolMode)), help="How the model calls tools."),
    click.option("--tool-choice", type=click.Choice(get_args(ToolChoice)), help="Whether it has to call one."),
)


def shared_options(command: F) -> F:
    for option in reversed(_SHARED):
        command = option(command)
    return command


def to_options(given: dict[str, Any]) -> Options:
    overrides = {name: value for name, value in given.items() if name in Settings.model_fields and value is not None}
    preset = overrides.pop("preset", None)
    return Options(given["plugins"], given["mcp"], given["files"], given["no_tools"], preset, overrides)
