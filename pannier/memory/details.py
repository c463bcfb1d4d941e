"""Finds the ids, emails, numbers and names in compacted messages, and keeps those that a summary drops."""

import collections
import re
from collections.abc import Iterable, Iterator, Sequence

from pannier.core.messages import Message
from pannier.memory.statements import is_personal, is_told
from pannier.prompts.tokens import Counter
from pannier.search.passages import Passage, said, sentences
from pannier.search.words import keywords, normalized
from pannier.store.compactions import Detail

MAX_DETAILS = 80
# A model can write its own general knowledge again, so what only it said may take no more than this share.
MODEL_SHARE = 0.25
# A longer message is likely a document, whose many sentences must not crowd out what the user said.
PASTED_CHARACTERS = 800
LONGEST_DETAIL = 240

_LINK = r"""https?://[^\s"'<>)]*[\w/]|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"""
_CODE = r"(?<![A-Za-z0-9_-])(?=[A-Za-z0-9_-]*\d)(?=[0-9_-]*[A-Za-z])[A-Za-z0-9]+(?:[_-][A-Za-z0-9]+)*"
_NUMBER = r"\d+(?:[.,:/-]\d+)*"
_CAPITALISED = r"[A-ZÀ-ÞА-Я][^\W\d_]+"
# A capital tells of a name only inside a sentence, or at the start of a JSON value.
_NAME = rf"""(?:(?<=[\w,:] )|(?<=: ")){_CAPITALISED}(?:[ -]{_CAPITALISED})*"""
_VALUE = re.compile(f"(?P<id>{_LINK}|{_CODE})|(?P<number>{_NUMBER})|(?P<name>{_NAME})")


def missing_from(detail: Detail, summary: str) -> list[str]:
    """Returns the values that a summary lacks or, for a sentence without any, the words."""
    text = normalized(summary)
    return [one for one in detail.values or keywords(detail.text) if not _stands_alone(normalized(one), text)]


def _stands_alone(value: str, text: str) -> bool:
    return value in text and bool(re.search(rf"(?<![a-z0-9]){re.escape(value)}(?![a-z0-9])", text))


def _detail(passage: Passage, pasted: bool) -> Detail | None:
    found = list(_VALUE.finditer(passage.text))
    kinds = {match.lastgroup for match in found}
    worth = 2.0 if "id" in kinds else 1.5 if kinds else 0.0
    if is_told(passage) and (is_personal(passage) or not pasted):
        worth += 2.5 if is_personal(passage) else 2 if kinds else 1 if len(keywords(passage.text)) > 2 else 0
    elif is_personal(passage) and kinds:
        worth += 1
    elif passage.header == "Assistant":
        worth /= 2
    if not worth or not keywords(passage.text):
        return None
    values = list(dict.fromkeys(match.group() for match in found))
    return Detail(message_id=passage.first, speaker=passage.header, text=passage.text, values=values, worth=worth)


def _statements(message: Message) -> Iterator[Passage]:
    for one in said(message):
        # What a user says in a few short sentences belongs together: "I have a cat. She is called Miso."
        is_whole = len(one.text) <= LONGEST_DETAIL * 2 // 3 and is_told(one)
        for text in [one.text] if is_whole else sentences(one.text, LONGEST_DETAIL):
            yield one._replace(text=" ".join(text.split()))


def find_details(messages: Iterable[Message]) -> list[Detail]:
    """Returns the details in order, leaving out a reply's echo of values that came before."""
    found: list[Detail] = []
    seen: set[str] = set()
    for message in messages:
        pasted = len(message.text) > PASTED_CHARACTERS
        for detail in filter(None, (_detail(passage, pasted) for passage in _statements(message))):
            if not (detail.from_model and seen.issuperset(detail.values)):
                found.append(detail)
                seen.update(detail.values)
    return found


def choose_details(details: Sequence[Detail], summary: str, counter: Counter, allowance: int) -> list[Detail]:
    """Returns the details most worth carrying on, in the chat's order, with those marked that go in the prompt."""
    chosen, left, model_left = [], allowance, allowance * MODEL_SHARE
    unique = list({detail.line: detail for detail in details}.values())
    for place in _best_first(unique)[:MAX_DETAILS]:
        detail = unique[place]
        cost = counter.text(f"{detail.text}\n")
        fits = cost <= (min(left, model_left) if detail.from_model else left)
        kept = fits and bool(missing_from(detail, summary))
        if kept:
            left -= cost
            model_left -= cost * detail.from_model
        chosen.append((detail.message_id, place, detail.model_copy(update={"kept": kept})))
    return [detail for *_, detail in sorted(chosen)]


def _best_first(details: Sequence[Detail]) -> list[int]:
    """Ranks by worth, less for a sentence that is much like the others. The newer wins a tie."""
    words = [[word for word in keywords(one.text) if not word.isdigit()] for one in details]
    uses = collections.Counter(word for own in words for word in own)

    def rank(place: int) -> tuple[float, int]:
        rarity = sum(1 / uses[word] for word in words[place]) / max(len(words[place]), 1)
        return round(details[place].worth * (0.2 + 0.8 * rarity), 1), details[place].message_id

    return sorted(range(len(details)), key=rank, reverse=True)
