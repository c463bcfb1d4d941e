"""The kinds of file that a chat can become."""

from collections.abc import Callable
from dataclasses import dataclass

from pannier.core.messages import Chat
from pannier.export.chat_file import to_json
from pannier.export.html import to_html
from pannier.export.markdown import to_markdown
from pannier.export.transcript import transcript
from pannier.prompts.named_files import slug
from pannier.store import Store


@dataclass(frozen=True)
class Format:
    name: str
    suffix: str
    mime: str
    about: str
    write: Callable[[Store, Chat], str]

    def file_name(self, chat: Chat) -> str:
        # The prefix keeps a title such as "con" from making a name that Windows reserves.
        return f"chat-{slug(chat.title)}".rstrip("-") + self.suffix


def _inert(text: str) -> str:
    """Shows as symbols, such as ␛, the characters that a terminal would obey when the file is printed."""
    symbols = {code: chr(0x2400 + code) for code in range(32) if chr(code) not in "\t\n"}
    return text.replace("\r\n", "\n").translate(symbols | dict.fromkeys(range(0x7F, 0xA0), "\ufffd"))


FORMATS = {
    "html": Format(
        "Web page",
        ".html",
        "text/html",
        "The open branch, with steps, settings and token counts. One file that works offline.",
        lambda store, chat: _inert(to_html(transcript(store, chat))),
    ),
    "markdown": Format(
        "Markdown",
        ".md",
        "text/markdown",
        "The same as text, for a ticket or a wiki.",
        lambda store, chat: _inert(to_markdown(transcript(store, chat))),
    ),
    "json": Format(
        "JSON",
        ".json",
        "application/json",
        "The whole chat, to import again: every branch, attached files, logs and requests.",
        to_json,
    ),
}
