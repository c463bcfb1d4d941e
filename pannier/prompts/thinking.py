"""Parts thinking from the answer, where a server leaves it in the text."""

from dataclasses import replace

from pannier.servers.base import Chunk

OPENING, CLOSING = "<think>", "</think>"


class ThinkingSplitter:
    """Takes a stream's pieces in order. Only a tag that opens the reply counts; a later one is the answer's own."""

    def __init__(self) -> None:
        self._held = ""
        self._state = "opening"

    def split(self, piece: Chunk) -> Chunk:
        if self._state == "answer":
            return piece
        text, thinking = self._held + piece.text, ""
        if self._state == "opening" and text.lstrip().startswith(OPENING):
            self._state, text = "thinking", text.lstrip().removeprefix(OPENING)
        if self._state == "thinking":
            thinking, text = self._think(text, is_last=piece.ending is not None)
        if self._state == "closed":
            text = text.lstrip()
        is_unsure = self._state == "thinking" or OPENING.startswith(text.lstrip())
        self._held = text if is_unsure and not piece.ending else ""
        self._state = self._state if is_unsure else "answer"
        return replace(piece, text=text.removeprefix(self._held), thinking=piece.thinking + thinking)

    def _think(self, text: str, is_last: bool) -> tuple[str, str]:
        thinking, closing, rest = text.partition(CLOSING)
        if closing:
            self._state = "closed"
            return thinking, rest
        start = text.rfind("<")
        is_cut_tag = start >= 0 and CLOSING.startswith(text[start:]) and not is_last
        return (text[:start], text[start:]) if is_cut_tag else (text, "")
