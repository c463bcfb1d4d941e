"""Makes text safe for Streamlit's Markdown, which would load images, obey directives and take prices for formulas."""

import re
from functools import lru_cache

from markdown_it import MarkdownIt

_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")

# Streamlit swaps arrows and emoji codes after parsing, where a backslash no longer helps. An empty directive parts
# the characters without adding one.
_PARTING = ":small[]"
_SYMBOL = r"(?<!\S)(?:<->|<-|->|--|>=|<=|~=)(?!\S)"
_EMOJI = r":(?=[\w+-]+:|material/)"

_PROSE = re.compile(
    rf"""(?P<code>(?<!`)(?P<ticks>`+)(?!`)[^\n]{{1,2000}}?(?<!`)(?P=ticks)(?!`))
    | (?P<url>https?://[^\s<>\[\]$`!\\]+)
    | \\\[(?P<display>(?:(?!\\\[).){{1,4000}}?)\\\] | \$\$(?P<dollars>[^$]{{1,4000}})\$\$
    | \\\((?P<inline>(?:(?!\\\().){{1,1000}}?)\\\)
    | (?<!\w)\$(?![A-Z_]{{2,}}\b|\{{)(?P<dollar>[^\s$`](?:[^$`\n]{{0,1000}}[^\s$`/:(\\-])?)\$(?!\w)
    | (?P<kept>\\.|~~|^[ |:-]*\|[ |:-]*$)
    | (?P<parted>{_SYMBOL}|{_EMOJI})
    | (?P<escaped>[$~]|:(?=\w)|!(?=\[))""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_LITERAL = re.compile(rf"(?P<parted>{_SYMBOL}|{_EMOJI})|[!-/:-@\[-`{{-~]")


def plain(text: str) -> str:
    """Returns Markdown that shows the text exactly, for labels, captions and alerts."""
    return _LITERAL.sub(lambda found: _parted(found[0]) if found["parted"] else "\\" + found[0], text)


def _parted(symbol: str) -> str:
    return "".join(f"\\{character}{_PARTING}" for character in symbol)


@lru_cache(maxsize=256)
def safe_markdown(text: str) -> str:
    """Keeps a model's formatting, code and maths. Images become links, and the rest shows as it was written."""
    lines = re.split(r"\r\n?|\n", text)
    parts, done = [], 0
    for token in _BLOCKS.parse(text):
        if token.type in ("fence", "code_block") and token.map:
            start, end = token.map
            if start > done:
                parts.append(_PROSE.sub(_mend, "\n".join(lines[done:start])))
            # A diagram could load images too.
            parts.append(re.sub(r"(?i)\A(.*[`~] *)mermaid", r"\1text", _code("\n".join(lines[start:end]))))
            done = end
    return "\n".join([*parts, _PROSE.sub(_mend, "\n".join(lines[done:]))])


def _code(text: str) -> str:
    # Streamlit rewrites this even inside code; only an invisible joiner stops it.
    return text.replace(":material/", ":\u2060material/")


def _mend(found: re.Match[str]) -> str:
    match found.lastgroup:
        case "display" | "dollars" if found[0].count("\n") > 1:
            return f"$${_formula(found[found.lastgroup])}$$"
        case "display" | "dollars":
            return f"$\\displaystyle {_formula(found[found.lastgroup]).strip()}$"
        case "inline" | "dollar":
            return f"${_formula(found[found.lastgroup]).strip()}$"
        case "code":
            # In a table, a bar ends the cell and with it the code, which would set free an image behind it.
            return re.sub(r"!(?=\[)", "!\u2060", _code(found[0])) if "|" in found[0] else _code(found[0])
        case "parted":
            return _parted(found[0])
        case "escaped":
            return "\\" + found[0]
    return _code(found[0])


def _formula(text: str) -> str:
    # If Streamlit does not take this for a formula after all, it must not find an image in it.
    return text.replace("![", "! [")


def settled_length(text: str) -> int:
    """Returns how much of a growing text is whole blocks, which more text cannot change."""
    starts = [token.map[0] for token in _BLOCKS.parse(text) if token.level == 0 and token.map]
    line_ends = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", text))]
    # The last block may yet turn out to continue the one before, as "2" does when it becomes "2. item".
    length = line_ends[starts[-2]] if len(starts) > 1 else 0
    head = text[:length]
    return 0 if head.count("$$") % 2 or head.count("\\[") > head.count("\\]") else length
