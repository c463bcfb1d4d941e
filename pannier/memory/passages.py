"""Messages cut into sentences and words, for recall and for the details that a summary drops."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from pannier.core.messages import Message
from pannier.store.search import indexable

PASSAGE_WIDTH = 240
SPEAKERS = {"user": "User", "assistant": "Assistant"}

# The look-behinds spare titles and initials, such as "Dr. Okafor".
_BREAK = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DMS][rst]\.)(?<!\bMrs\.)(?<!\bProf\.)\s+|(?<=[。！？])|\n+")
_REQUEST = re.compile(
    r"[?？؟]\W*$|^\W*(?:(?:please|now|and|also|ok|okay|next),? )*(?:tell|explain|describe|write|give|show|list|suggest"
    r"|name|help|compare|summari[sz]e|translate|recommend|find|look|check|define|what|how|why|who|which|can|could)\b",
    re.I,
)
_PERSONAL = re.compile(
    r"\b(?:i|my|mine|we|our|remember|note|decided|agreed|ich|mein\w*|unser\w*|je|mon|ma|mes|notre|mis?|nuestr[oa]"
    r"|meu|minha|mi[oa]|mijn|я|мо[йяеи])\b|[我私僕]",
    re.I,
)
# Common words of other languages are told by how often the chat uses them.
_COMMON = frozenset(
    """a about after again all also am an and any are as at back be because been before being but by can could d did
    do does doing don down each earlier ever for from get give go going got had has have he her here him his how i if
    in into is it its just know let like ll m many may me mention mentioned might more most much must my need no not
    now of off ok okay on one only or other our out over please re recall remember remind s said say shall she should
    so some such t tell than thank thanks that the their them then there these they thing this those to told too up us
    ve very want was way we were what when where which while who whom whose why will with would yes you your""".split()  # noqa: SIM905
)


class Passage(NamedTuple):
    message_id: int
    speaker: str
    text: str

    @property
    def line(self) -> str:
        return f"{self.speaker}: {self.text}"

    @property
    def is_told(self) -> bool:
        """Tells whether the user stated this, as against asking for something. Only the chat can know such things."""
        return self.speaker == "User" and not is_request(self.text)

    @property
    def is_personal(self) -> bool:
        return self.speaker == "User" and bool(_PERSONAL.search(self.text))


def retold(lines: Iterable[tuple[str, str]], told: str, between: str) -> str:
    """Returns (speaker, text) pairs in the user's voice. Small models skip over a transcript inside a message."""
    parts, leads = [], {"User": told, "Assistant": "Earlier you said:"}
    for speaker, run in groupby(lines, key=lambda line: line[0]):
        lead = leads.get(speaker, f"{speaker} from earlier, which may be out of date:")
        parts.append(between.join([lead, *(text for _, text in run)]))
    return "\n".join(parts)


def is_request(text: str) -> bool:
    return bool(_REQUEST.search(text))


def passages(message: Message) -> Iterator[Passage]:
    results = [(f"Result of {call.name}", call.result) for call in message.calls if call.status == "ok"]
    for speaker, text in [*results, (SPEAKERS[message.role], message.text)]:
        # What a user says in a few short sentences belongs together: "I have a cat. She is called Miso."
        whole = speaker == "User" and len(text) <= PASSAGE_WIDTH * 2 // 3 and not is_request(text)
        for sentence in [" ".join(text.split())] if whole else _BREAK.split(text):
            pieces = [sentence.strip()] if len(sentence) <= PASSAGE_WIDTH else _wrapped(sentence)
            yield from (Passage(message.id, speaker, piece) for piece in pieces if piece)


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, PASSAGE_WIDTH, break_on_hyphens=False)


def keywords(text: str) -> list[str]:
    """Returns each word that carries meaning, once. Scripts without spaces give overlapping pairs of characters."""
    found = []
    for run in re.findall(r"[^\s!-/:-@\[-`{-~\u2000-\u206f\u3000-\u303f\uff00-\uff0f\uff1a-\uff20¿¡«»]+", text.lower()):
        parts = indexable(run).split()
        found += [part for part in parts if len(part) > 1 or len(parts) == 1]
        found += [one + two for one, two in zip(parts, parts[1:], strict=False) if len(one + two) == 2]  # noqa: RUF007
    return [word for word in dict.fromkeys(found) if word not in _COMMON]
