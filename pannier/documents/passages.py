"""The old home of these names, until the readers import them from their own."""

from pannier.documents.content import MAX_CHARACTERS, Content, Unreadable, check_length
from pannier.search.passages import LONG, SHORT, Passage, cite, ends_sentence, pack

__all__ = ["LONG", "MAX_CHARACTERS", "SHORT", "Content", "Passage", "Unreadable"]
__all__ += ["check_length", "cite", "ends_sentence", "pack"]
