"""Splits text into words, and reduces words to the terms by which they match."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

# Only English, Russian and Arabic endings are taken off. Cutting a word short lets its forms meet in other languages.
STEM_LETTERS = 7
JOINERS = "-_.@/:+"

# Thai, Lao, Burmese, Khmer, kana and Chinese have no spaces between words, and Korean none before its particles.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
# `\w` leaves out the vowel signs of the scripts of India.
_RUN = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
_SPAN = re.compile(rf"{_RUN}(?:[{re.escape(JOINERS)}]{_RUN})*|[{_UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_IS_CODE = re.compile(r"[\d@_]|\w\w\.\w\w")
_PART = re.compile(rf"\d+|[^\d{re.escape(JOINERS)}]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u00ad]")

# The words that questions are made of are rare in logs and tables, so rarity alone would overrate them. In other
# languages it has to do.
COMMON = frozenset(
    """a about after again all also am an and any are as at be because been before being but by can could d did do does
    doing don down each earlier ever for from get give go going got had has have he her here him his how i if in into is
    it its just know let like ll m many may me mention mentioned might mine more most much must my no not now of off ok
    okay on only or other our out over please re recall remember remind s said say says shall she should show so some
    such t tell than thank thanks that the their them then there these they thing this those to told too up us ve very
    want was we were what when where which while who whom whose why will with would yes you your""".split()  # noqa: SIM905
)


def normalized(text: str) -> str:
    """Returns the text in lower case, without accents or ligatures."""
    return _unaccented(text).casefold()


def words(text: str) -> list[str]:
    """Returns the normalized words, in order.

    A code, number, address or file name stays whole. A script without spaces gives overlapping pairs of characters.
    """
    return [word for span in _SPAN.findall(_unaccented(text)) for word in _words_of(span)]


def keywords(text: str) -> list[str]:
    """Returns each word once, without the commonest English ones."""
    return [word for word in dict.fromkeys(words(text)) if word not in COMMON]


def terms(text: str) -> list[str]:
    """Returns what a text is matched by: the stems of its keywords and, after a code or a camelCase name, its parts."""
    return [term for span in _SPAN.findall(_unaccented(text)) for term in _terms_of(span)]


def forms(text: str) -> set[str]:
    """Returns the words and the terms together, for an index that also serves words typed in part."""
    return {form for span in set(_SPAN.findall(_unaccented(text))) for form in _words_of(span) + _terms_of(span)}


def is_code(word: str) -> bool:
    """Tells a code, number, address or file name from a word of the language."""
    return _IS_CODE.search(word) is not None


def stem(word: str) -> str:
    """Returns what the forms of a normalized word share. A code is its own stem."""
    if is_code(word) or _IS_UNSPACED.match(word):
        return word
    language = "russian" if "\u0400" <= word < "\u0500" else "arabic" if "\u0600" <= word < "\u0700" else "english"
    return str(_stemmer(language).stemWord(word) or word)[:STEM_LETTERS]


@cache
def _stemmer(language: str) -> Any:
    import Stemmer  # type: ignore[import-not-found]

    return Stemmer.Stemmer(language, 0)


def _unaccented(text: str) -> str:
    return (
        text if text.isascii() else unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    )


@lru_cache(maxsize=2**14)
def _words_of(span: str) -> tuple[str, ...]:
    if _IS_UNSPACED.match(span):
        return tuple(span[at : at + 2] for at in range(max(len(span) - 1, 1)))
    return (span.casefold(),) if is_code(span) else tuple(_PART.findall(span.casefold()))


@lru_cache(maxsize=2**14)
def _terms_of(span: str) -> tuple[str, ...]:
    if _IS_UNSPACED.match(span):
        parts = [sign for sign in span if "\u3400" <= sign <= "\u9fff"]  # one Chinese character can be a word
    else:
        parts = _PART.findall(_CAMEL_HUMP.sub("-", span).casefold())
    return tuple(dict.fromkeys(stem(word) for word in (*_words_of(span), *parts) if word not in COMMON))
