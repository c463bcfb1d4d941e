"""The kinds of file that a chat can become."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from pannier.core.messages import Chat
from pannier.export.chat_file import to_json
from pannier.export.html import to_html
from pannier.export.markdown import to_markdown
from pannier.export.transcript import transcript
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
        return "-".join(["chat", *re.findall(r"\w+", chat.title.lower())])[:60].rstrip("-") + self.suffix


FORMATS = {
    "html": Format(
        "Web page",
        ".html",
        "text/html",
        "The open branch, with steps, settings and token counts. One file that works offline.",
        lambda store, chat: to_html(transcript(store, chat)),
    ),
    "markdown": Format(
        "Markdown",
        ".md",
        "text/markdown",
        "The same as text, for a ticket or a wiki.",
        lambda store, chat: to_markdown(transcript(store, chat)),
    ),
    "json": Format(
        "JSON",
        ".json",
        "application/json",
        "The whole chat, to import again: every branch, attached files, logs and requests.",
        to_json,
    ),
}
