"""`pannier setup`: the first-run set-up, in a terminal."""

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from pannier.core.errors import PannierError
from pannier.core.settings import Options
from pannier.engine import Engine
from pannier.setup import work
from pannier.setup.steps import Setup


@click.command("setup")
@click.option("--model", default="", metavar="NAME", help="A model in Ollama's library, or hf:REPO for Hugging Face.")
@click.option("--private", is_flag=True, help="Use an Ollama of Pannier's own, even if the machine has one.")
@click.option("--embeddings", is_flag=True, help="Also get a small multilingual model, to search by meaning.")
def command(model: str, private: bool, embeddings: bool) -> None:
    """Get Ollama and a model, as far as they are missing. An interrupted set-up resumes."""
    with Engine(Options(no_tools=True)) as engine:
        setup = Setup(engine.servers, engine.owner.store.preferences, engine.home)
        running = work.Work(engine.loop, "The set-up", lambda it: setup.run(it, model.strip(), private, embeddings))
        follow(running)
        if running.error:
            raise PannierError(running.error)
        offer = not (engine.servers.own_host or engine.run(engine.servers.embedder()))
    click.echo(f"{running.outcome} Run `pannier` for the page, or `pannier ask` to chat here.")
    if offer:
        click.echo("To search files and past chats by meaning too, run `pannier setup --embeddings`.")


def follow(running: work.Work) -> None:
    """Prints a line for each step and, on a terminal, a bar for the one under way."""
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    columns = BarColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar, shown, ended = progress.add_task("", total=None), list[work.Step | str](), False
        while not ended:
            ended = running.ended.wait(0.1)
            for entry in running.log[:]:
                if entry not in shown:
                    shown.append(entry)
                    console.print(entry if isinstance(entry, str) else entry.label)
            if shown and isinstance(step := shown[-1], work.Step):
                progress.update(bar, total=1, completed=step.fraction, description=step.amount)
