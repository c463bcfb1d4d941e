"""A chat as one HTML file that runs no script and requests nothing."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from pannier.core import markdown
from pannier.export.transcript import Transcript, as_json, call_facts


def to_html(transcript: Transcript) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        markdown=lambda text: Markup(markdown.to_html(text)),
        direction=markdown.direction,
        json=as_json,
        facts=call_facts,
    )
    return environment.get_template("chat.html").render(chat=transcript)
