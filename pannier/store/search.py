"""Text as the full-text indexes want it."""

from pannier.search.words import forms, stem, words

MAX_TYPED_WORDS = 20


def index_text(text: str) -> str:
    """Returns what a full-text index holds of a text. SQL knows this function by the same name."""
    return " ".join(sorted(forms(text)))


def quoted(word: str) -> str:
    """Quotes a word for an FTS5 query, so that none of it is read as query syntax."""
    return '"' + word.replace('"', '""').replace("\0", " ") + '"'


def typed_words(text: str) -> list[str]:
    """Returns a query for each word in a search box: any form of it, or any word that starts with it."""
    return [f"({quoted(word)}* OR {quoted(stem(word))})" for word in words(text)[:MAX_TYPED_WORDS]]
