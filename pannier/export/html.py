"""A chat as one HTML file that runs no script and requests nothing."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.texmath import texmath_plugin

from pannier.export.transcript import Transcript, as_json, call_facts


def _markdown() -> MarkdownIt:
    # With images off, `![a](url)` is left as a link, which fetches nothing until it is clicked.
    parser = MarkdownIt("js-default", {"breaks": True}).disable("image")
    parser.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_blank_lines=False,
        allow_space=False,
        allow_digits=False,
        double_inline=True,
    )
    parser.use(texmath_plugin, "brackets")
    # Typesetting needs a script or fonts, so a formula is kept as its TeX, safe from Markdown's emphasis and escapes.
    for rule in ("math_inline", "math_inline_double", "math_block", "math_block_eqno"):
        parser.add_render_rule(
            rule,
            lambda _, tokens, at, *__: str(
                Markup("<p><code>{}</code></p>" if tokens[at].block else "<code>{}</code>").format(tokens[at].content)
            ),
        )
    return parser


def to_html(transcript: Transcript) -> str:
    parser = _markdown()
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(markdown=lambda text: Markup(parser.render(text)), json=as_json, facts=call_facts)
    return environment.get_template("chat.html").render(chat=transcript)
