"""Cuts a long result down to what the model has room to read."""

from collections.abc import Callable

# No tokenizer packs more of ordinary text into a token, so a longer text need not be counted.
MAX_CHARACTERS_PER_TOKEN = 16


def fits(text: str, tokens: int, count: Callable[[str], int]) -> bool:
    return len(text) <= tokens * MAX_CHARACTERS_PER_TOKEN and count(text) <= tokens


def excerpt(text: str, tokens: int, count: Callable[[str], int]) -> str:
    """Returns the start and the end of a text, with a mark that says how much is missing."""
    kept = min(len(text), tokens * 4)
    while True:
        head, tail = text[: kept * 3 // 4], text[len(text) - kept // 4 :]
        left_out = len(text) - len(head) - len(tail)
        mark = f"[Excerpt: {left_out:,} of {len(text):,} characters are left out here. Ask for a smaller part.]"
        cut = f"{head}\n{mark}\n{tail}"
        if not kept or count(cut) <= tokens:
            return cut
        kept = kept * 9 // 10
