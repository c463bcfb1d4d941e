"""`pannier check`: saved checks, for a terminal or for CI."""

import time
from pathlib import Path
from typing import Any

import click

from pannier.checks.cases import SETTINGS, SUITES, parse_suite
from pannier.checks.replay import CheckRun
from pannier.cli.ask_command import aside
from pannier.cli.options import FILE, FOLDER
from pannier.core.errors import PannierError
from pannier.core.settings import Options, Settings
from pannier.core.text import duration, printable, shorten
from pannier.defaults import fresh_settings
from pannier.engine import Engine
from pannier.prompts.named_files import read_text
from pannier.prompts.presets import PRESETS, apply_preset, parse_preset


@click.command("check")
@click.argument("file")
@click.option("--model", "models", multiple=True, metavar="NAME", help="A model to check; repeat it for more.")
@click.option("--preset", "presets", multiple=True, metavar="NAME|FILE", help="In place of the file's; repeatable.")
@click.option("--system", metavar="TEXT", help="In place of the preset's system prompt.")
@click.option("--temperature", type=click.FloatRange(0, 2), metavar="X", help="In place of the preset's.")
@click.option("--context", type=click.IntRange(256), metavar="N", help="The context size in tokens.")
@click.option("--plugins", type=FOLDER, metavar="DIR", help="Plugins to describe to the model. None is run.")
@click.option("--mcp", type=FILE, metavar="FILE", help="MCP servers to start, for their lists of tools.")
@click.option("--allow-remote", is_flag=True, help="Let the checks go to a model that is not on this machine.")
def command(
    file: str,
    models: tuple[str, ...],
    presets: tuple[str, ...],
    plugins: Path | None,
    mcp: Path | None,
    allow_remote: bool,
    **overrides: Any,
) -> None:
    """Replay saved checks, and exit with 1 if one fails. FILE is a path, or the name of saved or shipped checks."""
    with Engine(Options(plugins=plugins, mcp=mcp)) as engine:
        path = Path(file)
        is_named = not path.is_file() and file in SUITES.names(engine.owner)
        suite = SUITES.load(engine.owner, file) if is_named else parse_suite(read_text(path), path.name)
        given = {name: value for name, value in overrides.items() if value is not None}
        bases = [_settings(engine, preset).changed(**given) for preset in presets or [_beside(path, suite.preset)]]
        engine.ready.result()
        pairs = [(name or base.model, base) for name in models or [""] for base in bases]
        found = [engine.run(engine.servers.find(name))[1] for name, _ in pairs]
        variants = [base.changed(model=model.id) for model, (_, base) in zip(found, pairs, strict=True)]
        if not allow_remote and (remote := next((model for model in found if model.remote_host), None)):
            raise PannierError(
                f"{remote.label} runs on {remote.remote_host}; add --allow-remote to send it the checks."
            )
        engine.run(engine.toolbox.settled())
        engine.run(engine.toolbox.offered(engine.owner, bases[0]))
        for problem in engine.toolbox.problems():
            aside(problem)
        chosen = [SETTINGS if presets else given.keys()] * len(variants)
        _report(CheckRun(engine, engine.owner, suite, variants, chosen=chosen).start())


def _beside(checks: Path, preset: str) -> str:
    """A check file may name a preset file next to it, so that both can live in a repository."""
    return str(checks.parent / preset) if Path(preset).suffix.lower() in PRESETS.suffixes else preset


def _settings(engine: Engine, preset: str) -> Settings:
    base, path = fresh_settings(engine, engine.owner), Path(preset)
    if path.suffix.lower() in PRESETS.suffixes:
        return base.changed(preset=path.stem, **parse_preset(read_text(path), path.name).values())
    return apply_preset(engine.owner, preset, base)


def _report(run: CheckRun) -> None:
    shown, done = 0, False
    while not done:
        time.sleep(0.05)
        done = run.done
        if run.job and (asked := run.job.asked):
            run.job.answer(asked.id, "deny" if asked.call else "chat")
        for variant, case in list(run.outcomes)[shown:]:
            _show(run, variant, case)
            shown += 1
    if run.error:
        raise PannierError(run.error)
    failed = sum(bool(outcome.faults) for outcome in run.outcomes.values())
    if failed:
        raise PannierError(f"{failed} of {run.total} checks failed; each has its reason above.")
    click.echo(f"{run.total} of {run.total} checks passed.")


def _show(run: CheckRun, variant: int, case: int) -> None:
    outcome = run.outcomes[variant, case]
    if case == 0:
        click.secho(printable(run.labels[variant]), bold=True)
    mark = click.style("FAIL", fg="red") if outcome.faults else click.style("pass", fg="green")
    click.echo(f"  {mark}  {printable(run.suite.cases[case].title)} ({duration(outcome.seconds)})")
    answer = [f"Answer: {shorten(outcome.reply.text, 200)}"] if outcome.faults and outcome.reply.text else []
    for line in outcome.faults + answer:
        click.echo(f"        {printable(line)}")
