"""Markdown as models write it. Where CommonMark would take a character of a sum, a path or a price, it stays."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # an empty chat has no need of it, and starts sooner without
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_inline import StateInline

# Stands in for a bar that must not end a table's cell. It is a noncharacter, which Unicode sets aside for such use.
HIDDEN_BAR = "\ufdd0"
LONGEST_FORMULA_LINES = 60
DEEPEST = 20

_DOLLAR_FORMULA = r"(?<![A-Za-z0-9\\])\$(?![A-Z_]{2,}\b|\{)(?P<dollar>[^$`\n]{1,1000})(?<![/:(\\-])\$(?![A-Za-z0-9])"
_FORMULA = re.compile(
    rf"""\$\$(?P<dollars>[^$`]{{1,4000}})\$\$ | {_DOLLAR_FORMULA}
    | (?<![A-Za-z0-9:\\]) (?: \\\[(?P<display>(?:(?!\\\[)[^`]){{1,4000}}?)\\\]
                            | \\\((?P<inline>(?:(?!\\\()[^`]){{1,1000}}?)\\\) )""",
    re.VERBOSE,
)
_CODE_OR_FORMULA = re.compile(rf"(?<!`)(?P<ticks>`+)(?!`).{{1,2000}}?(?<!`)(?P=ticks)(?!`)|{_DOLLAR_FORMULA}")
_TABLE_RULE = re.compile(r"[\s>|:-]+")
_BAR = re.compile(r"(?<!\\)\|")
_RUN = re.compile(r"\*+|_+")
# Lost stars change a sum, where kept ones cost only a slant; so what may be either is kept.
_AS_WRITTEN = re.compile(
    r"""__[A-Za-z]\w{0,80}__ | [_*][A-Za-z]\w{0,80}[_*](?=[.(/]\w)    # __init__, _private_.py, *test*.py
    | (?<=[\d)]\ ) \* (?:[\d.]{1,40} | [a-z] | \([^\s*]{1,80}\)) \* (?=\ (?:[\d(]|[b-z]\b))    # 2 *3* 4
    | (?<=')_\w{1,80}_(?=')    # LIKE '_a_'
    """,
    re.VERBOSE,
)
_CRON = re.compile(r"\*(?=.{0,40} \*)( [\d*/,-]+){4}(?!\S)")
_PATH_OR_PATTERN = re.compile(r"[:.]\\|\\[^*_$|`#]")


def make_parser() -> MarkdownIt:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import paragraph

    # An image is left as a link, which fetches nothing. A link's definition would vanish, and "&copy" would change.
    parser = MarkdownIt("js-default", {"breaks": True}).disable(["image", "reference", "entity", "text_join"])
    parser.validateLink = _is_address  # type: ignore[method-assign]  # so `handlers[name](event)` is no link
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.inline.ruler.at("escape", _escape)
    parser.inline.ruler.before("escape", "formula", _formula)
    parser.block.ruler.before("table", "formula", _formula_block, {"alt": ["paragraph"]})
    parser.block.ruler.before("formula", "no_list", lambda *given: _is_no_list(*given[:2]) and paragraph(*given))
    return parser


def _is_no_list(state: StateBlock, line: int) -> bool:
    # A model that loops on "1. " nests a list each time, and past its own limit the parser drops the text.
    return state.level > DEEPEST or bool(_CRON.match(state.src, state.bMarks[line] + state.tShift[line]))


def _is_address(url: str) -> bool:
    return url.lower().startswith(("http://", "https://", "mailto:"))


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Stars and underscores count only at the edges of words, so `2*3*4`, `COUNT(*)` and `__init__` stay."""
    found = _RUN.match(state.src, state.pos, state.posMax)
    if silent or not found:
        return False
    from markdown_it.rules_inline.state_inline import Delimiter

    run, before, after = found[0], state.src[state.pos - 1 : state.pos], state.src[found.end() : found.end() + 1]
    if name := _AS_WRITTEN.match(state.src, state.pos, state.posMax):
        state.pending += name[0]
        state.pos = name.end()
        return True
    is_bold = run.startswith("**")
    opens = bool(after.strip()) and _is_edge(before, "([\"'>/", is_bold) and (len(run) > 1 or after not in ".,;)]/")
    ends_word = _is_edge(after, ".,;:!?)]\"'</-%", is_bold) or (is_bold and before == ":")
    closes = bool(before.strip()) and ends_word and (is_bold or before not in "/(")
    for marker in run:
        state.push("text", "", 0).content = marker
        state.delimiters.append(Delimiter(ord(marker), len(run), len(state.tokens) - 1, -1, opens, closes))
    state.pos = found.end()
    return True


def _is_edge(neighbour: str, punctuation: str, is_bold: bool) -> bool:
    if neighbour.isascii():
        return not neighbour.strip() or neighbour in punctuation + "*_~"
    # Chinese and Korean put no space beside bold words. A single star there is more often a product.
    return is_bold or not neighbour.isalnum()


def _escape(state: StateInline, silent: bool) -> bool:
    """A backslash goes only where it plainly guards a Markdown character, and never in a path or a pattern."""
    at, source = state.pos, state.src
    pair = source[at : min(at + 2, state.posMax)]
    if pair[0] != "\\" or len(pair) < 2 or pair[1] not in "\\*_$|`#":
        return False
    word = source[max(at - 200, 0) : at + 1].split()[-1] + source[at : at + 200].split()[0][1:]
    is_kept = bool(_PATH_OR_PATTERN.search(word))
    if is_kept and pair[1] == "`":
        return False
    if not silent:
        state.push("text_special", "", 0).content = pair if is_kept else pair[1]
    state.pos += 2
    return True


def _formula(state: StateInline, silent: bool) -> bool:
    found = _FORMULA.match(state.src, state.pos, state.posMax) if state.src[state.pos] in "$\\" else None
    if not (found and _is_formula(found)):
        return False
    if not silent:
        token = state.push("formula", "", 0)
        token.content, token.markup = found[found.lastgroup or 0].strip(), found[0]
        token.block = found.lastgroup in ("dollars", "display")
    state.pos = found.end()
    return True


def _is_formula(found: re.Match[str]) -> bool:
    """Tells TeX from what lies between two prices, and from a bracket that was only escaped."""
    text = found[found.lastgroup or 0]
    if re.search(r"\\[A-Za-z]{2}|\^", text) or found.lastgroup in ("inline", "dollars"):
        return True
    if found.lastgroup == "display":
        return bool(re.search(r"[=+*/<>_-]", text))
    has_words = re.search(r"(?<!\S)[A-Za-z]{2,}[,.]?\s|[^\x00-\u036f\u0370-\u03ff\u2190-\u22ff\ufdd0]", text)
    is_amounts = re.fullmatch(r"[\d.,]+[kKM]?[,;]? [^=]*", text) and not re.search(r"[+*/<>]", text)
    return text == text.strip() and not (is_amounts or (has_words and "=" not in text))


def _formula_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Takes a formula that stands on lines of its own, before a line such as `- x` can start a list."""
    if state.is_code_block(start) or not state.src.startswith(("$$", "\\["), state.bMarks[start] + state.tShift[start]):
        return False
    for last in range(start, min(end, start + LONGEST_FORMULA_LINES)):
        text = state.getLines(start, last + 1, state.blkIndent, False).strip()
        if len(text) > 2 and text.endswith(("$$", "\\]")):
            break
    found = _FORMULA.fullmatch(text)
    if not (found and _is_formula(found)):
        return False
    if not silent:
        token = state.push("formula", "", 0)
        token.content, token.markup, token.map = found[found.lastgroup or 0].strip(), text, [start, last + 1]
        state.line = last + 1
    return True


def hide_bars(text: str) -> str:
    """Hides the bars that would cost a table a cell: those in code or a formula, and any past the last column."""
    lines, columns = text.split("\n"), 0
    for number, line in enumerate(lines):
        if "|" not in line:
            columns = 0
        elif "-" in line and _TABLE_RULE.fullmatch(line):
            columns = len(re.findall(r"-+", line))
        else:
            line = _CODE_OR_FORMULA.sub(_with_bars_hidden, line)
            start, end = len(line) - len(line.lstrip(" \t>")), len(line.rstrip()) - 1
            inner = [bar.start() for bar in _BAR.finditer(line) if start < bar.start() < end]
            if 0 < columns <= len(inner):
                first = inner[columns - 1]
                line = line[:first] + _BAR.sub(HIDDEN_BAR, line[first:end]) + line[end:]
            lines[number] = line
    return "\n".join(lines)


def _with_bars_hidden(found: re.Match[str]) -> str:
    is_whole = found["ticks"] or (found["dollar"] == found["dollar"].strip() and found["dollar"].count("|") % 2 == 0)
    return _BAR.sub(HIDDEN_BAR, found[0]) if is_whole else found[0]
