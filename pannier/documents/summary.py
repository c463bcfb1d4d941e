"""Summarizes a file that is too long to read at once: part by part, and then the summaries in turn."""

import hashlib
import time
from contextlib import suppress

from pannier.core.errors import PannierError, PromptTooLong, ServerError
from pannier.documents.reader import Reader
from pannier.documents.wording import quote
from pannier.prompts.tokens import estimate
from pannier.search.passages import Passage, cite
from pannier.servers.base import WireMessage
from pannier.store.attachments import Attachments, File

PART_TOKENS = 2000  # small models lose the thread of more, and each further token is slower to read
SUMMARY_TOKENS = 150
SECOND_TEMPERATURE = 0.7
REQUEST = (
    "Summarize the text above in two or three sentences, in its own language. "
    "Keep the most important names, numbers and conclusions."
)


class Summarizer:
    def __init__(self, reader: Reader, attachments: Attachments, file: File) -> None:
        self._reader, self._attachments, self._file = reader, attachments, file
        self._part_tokens = min(PART_TOKENS, reader.window // 2)
        self._summary_tokens = min(SUMMARY_TOKENS, self._part_tokens // 4)
        self._seconds: list[float] = []

    async def cover(self, tokens: int) -> list[Passage]:
        """Returns summaries that together stand for the whole file, in about `tokens`."""
        summaries = await self._round(self._attachments.passages(self._file), "Reading")
        while len(summaries) > 1 and self._reader.counter.text(quote(self._file, summaries)) > tokens:
            summaries = await self._round(summaries, "Combining the summaries of")
        self._reader.progress("")
        return summaries

    async def _round(self, passages: list[Passage], doing: str) -> list[Passage]:
        parts, summaries = self._parts(passages), []
        for done, part in enumerate(parts):
            progress = f"{doing} {self._file.name}: part {done + 1} of {len(parts)}"
            self._reader.progress(progress + self._time_left(len(parts) - done))
            summaries.append(Passage(part[0].first, part[-1].last, await self._summarize(part) + "\n"))
        return summaries

    def _parts(self, passages: list[Passage]) -> list[list[Passage]]:
        """Uses the fixed estimate, not the model's changing one, so that a retry finds the same parts."""
        parts: list[list[Passage]] = [[]]
        size = 0
        for passage in passages:
            tokens = estimate(passage.text)
            # With at least two in a part, each round is shorter than the one before.
            if len(parts[-1]) > 1 and size + tokens > self._part_tokens:
                parts.append([])
                size = 0
            parts[-1].append(passage)
            size += tokens
        return parts

    def _time_left(self, parts: int) -> str:
        minutes = round(parts * sum(self._seconds) / len(self._seconds) / 60) if self._seconds else 0
        return f", about {minutes} min left" if minutes else ""

    async def _summarize(self, part: list[Passage]) -> str:
        where = cite(self._file.unit, [(part[0].first, part[-1].last)])
        header = "" if part[0].text.startswith(part[0].header) else part[0].header
        text = header + "".join(passage.text for passage in part)
        prompt = f"From {self._file.name}, {where}:\n\n{text.strip()}\n\n{REQUEST}"
        digest = hashlib.sha256(f"{self._reader.model.id}\n{prompt}".encode()).hexdigest()
        if kept := self._attachments.summary(self._file.chat_id, digest):
            return kept
        try:
            summary = await self._ask(prompt, where)
        except PromptTooLong as error:
            if len(part) == 1:
                raise PannierError(f"The window is too small to summarize {self._file.name}; raise it.") from error
            middle = len(part) // 2
            summary = f"{await self._summarize(part[:middle])} {await self._summarize(part[middle:])}"
        self._attachments.keep_summary(self._file.chat_id, digest, summary)
        return summary

    async def _ask(self, text: str, where: str) -> str:
        """At temperature 0, a model that loops or stays silent on a part would do so at every retry."""
        with suppress(ServerError):
            if summary := await self._send(text, where, temperature=0):
                return summary
        self._reader.notice(f"The first summary of {self._file.name}, {where} failed, so the model was asked again.")
        if summary := await self._send(text, where, temperature=SECOND_TEMPERATURE):
            return summary
        raise PannierError(
            f"The model gave no summary of {self._file.name}, {where}; retry to go on from there, "
            "or choose another model."
        )

    async def _send(self, text: str, where: str, temperature: float) -> str:
        messages: list[WireMessage] = [{"role": "user", "content": text}]
        changes = {"max_tokens": self._summary_tokens, "temperature": temperature, "think": False}
        started = time.monotonic()
        answer = await self._reader.ask_alone(messages, f"summary of {where}", changes)
        self._seconds.append(time.monotonic() - started)
        return answer.text.strip()
