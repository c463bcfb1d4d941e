"""A model's text as HTML that runs nothing and fetches nothing, for the page and for exports."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

from pannier.core.markdown_rules import HIDDEN_BAR, hide_bars, make_parser
from pannier.core.messages import Figure

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

UNSUPPORTED = "Not found in a tool's result, a passage or your own words. Check it before you rely on it."
# Names of products are often in Latin letters, so fewer than half the words make a text right to left.
RIGHT_TO_LEFT_SHARE = 0.4
LONGEST_COLOURED = 20_000

_URL = re.compile(r"https?://(?:[!#-'*-;=?-Z^-z~]|\(\w*\))+(?<![.,;:!?'*])")
_BREAK = re.compile(r"&lt;br ?/?&gt;", re.IGNORECASE)


class Section(NamedTuple):
    html: str
    diagram: str = ""  # Mermaid source, which `html` shows as code


def to_html(text: str, figures: Sequence[Figure] = ()) -> str:
    return "".join(section.html for section in sections(text, figures))


def sections(text: str, figures: Sequence[Figure] = (), *, coloured: bool = False) -> list[Section]:
    """Returns the HTML, split around diagrams. `coloured` gives code the classes of Pygments."""
    tokens, found, start = _parse(text, figures), [], 0

    def html(part: list[Token]) -> str:
        rendered: str = _parser().renderer.render(part, _parser().options, {"coloured": coloured})
        return rendered.replace(HIDDEN_BAR, "|")

    for at, token in enumerate(tokens):
        if token.type == "fence" and token.level == 0 and token.info.strip().lower() == "mermaid":
            found += [Section(html(tokens[start:at])), Section(html([token]), token.content.replace(HIDDEN_BAR, "|"))]
            start = at + 1
    return [section for section in [*found, Section(html(tokens[start:]))] if section.html]


def direction(text: str) -> str:
    initials = [word[0] for word in re.findall(r"[^\W\d_]+", text[:2000])]
    leftward = sum(unicodedata.bidirectional(letter) in ("R", "AL") for letter in initials)
    return "rtl" if leftward and leftward >= RIGHT_TO_LEFT_SHARE * len(initials) else "ltr"


def is_portable(text: str) -> bool:
    """Says whether an ordinary Markdown viewer shows every character that Pannier does."""
    from markdown_it import MarkdownIt

    ours, theirs = (
        "".join(token.markup if token.type == "formula" else token.content for token in _leaves(tokens))
        for tokens in (_parse(text), MarkdownIt("js-default").parse(text))
    )
    return "".join(ours.replace(HIDDEN_BAR, "|").split()) == "".join(theirs.split())


def settled_length(text: str) -> int:
    """Returns how much of a growing text is whole blocks, which more text cannot change."""
    starts = [token.map[0] for token in _parser().parse(text) if token.level == 0 and token.map]
    # The last block may yet turn out to continue the one before, as "2" does when it becomes "2. item".
    length = _line_starts(text)[starts[-2]] if len(starts) > 1 else 0
    head = text[:length]
    return 0 if head.count("$$") % 2 or head.count("\\[") > head.count("\\]") else length


@cache
def _parser() -> MarkdownIt:
    parser = make_parser()
    for kind in ("text", "text_special", "code_inline"):
        parser.add_render_rule(kind, _text)
    for kind, rule in (("formula", _formula), ("fence", _code), ("code_block", _code)):
        parser.add_render_rule(kind, rule)
    return parser


def _line_starts(text: str) -> list[int]:
    return [0, *(found.end() for found in re.finditer(r"\r\n?|\n", text)), len(text)]


def _leaves(tokens: list[Token]) -> Iterator[Token]:
    for token in tokens:
        yield from [token] if token.children is None else token.children


def _parse(text: str, figures: Sequence[Figure] = ()) -> list[Token]:
    text = hide_bars(text)
    tokens, starts, at = _parser().parse(text), _line_starts(text), 0
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.nesting == 1 and token.map and (token.level == 0 or token.type == "paragraph_open"):
            token.attrSet("dir", direction(text[starts[token.map[0]] : starts[token.map[1]]]))
        if token.type == "list_item_open" and token.info:
            token.attrSet("value", token.info)  # a browser would count on from the first number
        if token.children and token.map:
            in_cell = before is not None and before.tag in ("td", "th")
            at = _annotate(token.children, text, max(at, starts[token.map[0]]), figures, in_cell)
    return tokens


def _annotate(tokens: list[Token], text: str, at: int, figures: Sequence[Figure], in_cell: bool) -> int:
    """Finds each piece of text in the source, from `at` on, to tell it its figures. Returns where they end."""
    in_link = False
    for token in tokens:
        if token.tag == "a":
            in_link = token.nesting == 1
            if in_link:
                token.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
        token.meta = {"in_cell": in_cell, "links": not in_link and token.type == "text", "marks": []}
        if figures and token.content and (start := text.find(token.content, at)) >= 0:
            at = start + len(token.content)
            inside = (figure for figure in figures if figure.start < at and figure.end > start)
            token.meta["marks"] = [(max(one.start - start, 0), one.end - start, one) for one in inside]
    return at


def _text(_: Any, tokens: list[Token], at: int, *__: Any) -> str:
    token, parts, done = tokens[at], [], 0
    for url in _URL.finditer(token.content) if token.meta["links"] else ():
        link = f'<a href="{escape(url[0])}" target="_blank" rel="noopener noreferrer">'
        parts += [_marked(token, done, url.start()), link, _marked(token, *url.span()), "</a>"]
        done = url.end()
    html = "".join([*parts, _marked(token, done, len(token.content))])
    if token.type == "code_inline":
        return f'<code dir="ltr">{html}</code>'
    return _BREAK.sub("<br>", html) if token.meta["in_cell"] else html


def _marked(token: Token, start: int, end: int) -> str:
    parts = []
    for first, last, figure in token.meta["marks"]:
        first, last = max(first, start), min(last, end)
        if first < last:
            tip = f"{figure.source}:\n{figure.quote}" if figure.source else UNSUPPORTED
            look = "pn-traced" if figure.source else "pn-unsupported"
            mark = f'<span class="{look}" tabindex="0" data-tip="{escape(tip).replace("&lt;", "&#60;")}">'
            parts += [escape(token.content[start:first]), mark, escape(token.content[first:last]), "</span>"]
            start = last
    return "".join([*parts, escape(token.content[start:end])])


def _formula(_: Any, tokens: list[Token], at: int, *__: Any) -> str:
    # The page typesets it. Elsewhere it stays TeX, as typesetting needs a script or fonts.
    look = "pn-math pn-display" if tokens[at].block else "pn-math"
    return f'<code class="{look}" dir="ltr">{escape(tokens[at].content)}</code>'


def _code(_: Any, tokens: list[Token], at: int, __: Any, env: dict[str, bool]) -> str:
    code, label = tokens[at].content.replace(HIDDEN_BAR, "|").removesuffix("\n"), tokens[at].info.strip()
    return code_html(code, label, coloured=env["coloured"])


def code_html(code: str, label: str, *, coloured: bool) -> str:
    body = _coloured(code, label.split()[0].lower()) if label and coloured else escape(code)
    # A browser drops the first line end of a block, which must not be the code's own.
    return f'<div class="pn-code" dir="ltr" data-label="{escape(label)}"><pre tabindex="0">\n{body}</pre></div>'


@lru_cache(maxsize=64)
def _coloured(code: str, language: str) -> str:
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        lexer = get_lexer_by_name(language if len(code) <= LONGEST_COLOURED else "text", stripnl=False)
    except ClassNotFound:
        return escape(code)
    return highlight(code, lexer, HtmlFormatter(nowrap=True)).removesuffix("\n")
