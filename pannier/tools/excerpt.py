"""Cuts a long result down to what the model has room to read."""

from collections.abc import Callable

from pannier.core.messages import Call

# No tokenizer packs more of ordinary text into a token, so a longer text need not be counted.
MAX_CHARACTERS_PER_TOKEN = 16
MIN_RESULT_TOKENS = 96  # an error or a short answer always reaches the model whole


def cap(call: Call, room: Callable[[], int], count: Callable[[str], int]) -> None:
    """A result leaves some of the room for the calls after it; one that must be cut anyway leaves half."""
    if fits(call.result, MIN_RESULT_TOKENS, count):
        return
    whole, call.result = call.result, ""  # the room is measured without it
    tokens = room()
    call.excerpt = not fits(whole, tokens * 4 // 5, count)
    call.result = excerpt(whole, max(tokens // 2, MIN_RESULT_TOKENS), count) if call.excerpt else whole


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
