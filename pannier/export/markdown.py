"""A chat as Markdown that loads nothing in whatever shows it."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from pannier.core.markdown import is_portable
from pannier.core.messages import Call
from pannier.export.transcript import Entry, Shown, Transcript, as_json, call_facts

_PARSER = MarkdownIt()
_SYNTAX = re.compile(r"[\\`*_\[\]<>&#|~$]")


def to_markdown(transcript: Transcript) -> str:
    blocks = [f"# {_plain(transcript.title)}", transcript.summary]
    for entry in transcript.entries:
        blocks += [f"## {_plain(entry.speaker)}", " · ".join(filter(None, [entry.when, entry.version]))]
        blocks += _question(entry) if entry.message.role == "user" else _reply(entry)
    return "\n\n".join(block for block in blocks if block) + "\n"


def _question(entry: Entry) -> Iterator[str]:
    message = entry.message
    yield _prose(message.text)
    yield from (f"**Attached:** {_plain(attachment.name)}" for attachment in message.attachments)
    yield _labelled("As the model got it", message.sent or "")


def _reply(entry: Entry) -> Iterator[str]:
    message = entry.message
    yield _labelled("Settings", "\n".join(f"{name}: {value}" for name, value in entry.settings.items()))
    for note in message.notes:
        yield f"**{note.source.capitalize()}:** {_plain(note.label)}"
        yield note.text and _fenced(note.text)
    for round_ in message.rounds:
        yield _labelled("Thinking", round_.thinking)
        yield _prose(round_.text)
        for call in round_.calls:
            yield from _step(call)
            yield from map(_shown, entry.outputs[call.id])
    yield _labelled("Thinking", message.thinking)
    yield _fenced(message.text, "json") if message.settings and message.settings.output_schema else _prose(message.text)
    yield from (f"> {_plain(remark)}" for remark in entry.remarks)
    yield entry.figures and f"*{entry.figures}*"


def _step(call: Call) -> Iterator[str]:
    yield f"**Tool call:** {_plain(call.name)} · {call_facts(call)}"
    yield _fenced(as_json(call.arguments), "json")
    yield _labelled("Repairs", "\n".join(call.repairs))
    yield _labelled("Result", call.result)


def _shown(shown: Shown) -> str:
    head = [*shown.rows[:1], ["---"] * len(shown.rows[0])] if shown.rows else []
    lines = (f"| {' | '.join(map(_plain, row))} |" for row in [*head, *shown.body])
    return "\n".join([f"**{_plain(shown.label)}**\n", *lines]).strip()


def _prose(text: str) -> str:
    """Keeps Markdown as it is, unless it could load something, lose characters or swallow what follows."""
    tokens = _PARSER.parse(f"{text}\n\n# Next")
    parts = [*tokens, *(child for token in tokens for child in token.children or [])]
    # An image whose address is defined in another message is only text here, but would load in the whole file.
    loads = any(
        part.type in ("image", "html_block", "html_inline") or (part.type == "text" and "![" in part.content)
        for part in parts
    )
    return _fenced(text) if loads or tokens[-1].type != "heading_close" or not is_portable(text) else text


def _labelled(label: str, text: str) -> str:
    return text and f"**{label}**\n\n{_fenced(text)}"


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _plain(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))
