"""Chooses the passages that go in when a file does not go in whole."""

from pannier.core.messages import Note
from pannier.documents import wording
from pannier.documents.passages import Passage, ends_sentence
from pannier.documents.reader import Reader
from pannier.documents.search import Hit
from pannier.documents.shelf import File, Shelf

# A laptop reads some 30 tokens a second, so a few good passages beat a full window.
WINDOW_SHARE = 1 / 10
LEAST_TOKENS = 600
FRAME_TOKENS = 50  # what a note says around its passages
OPENING_PASSAGES = 2


def earlier_notes(held: list[Note], file: File) -> list[Note]:
    """Returns the notes on a file, of those that the prompt already holds."""
    opening = wording.opening(file)
    return [note for note in held if note.text.startswith(opening)]


class Excerpts:
    def __init__(self, reader: Reader, held: list[Note], shelf: Shelf, files: list[File]) -> None:
        self._reader, self._held, self._shelf = reader, held, shelf
        self._files = {file.id: file for file in files}

    def notes(self, hits: list[Hit], expected: set[File], room: int) -> dict[File, Note]:
        """Takes the best passages while they fit. Those that the prompt already holds are cited, not repeated.

        Args:
            hits: Best first.
            expected: Files that the model should see something of. With no hit, that is how they begin.
            room: The tokens that the window has left.
        """
        budget = min(room, max(LEAST_TOKENS, int(self._reader.window * WINDOW_SHARE)))
        chosen: dict[File, dict[int, Passage]] = {file: {} for file in self._files.values()}
        candidates = self._candidates(hits, expected)
        for hit in candidates:
            file = self._files[hit.file_id]
            for passage in self._shelf.passages(file, hit.number, limit=1):
                tokens = self._reader.counter.text(wording.quote(file, [passage]))
                # Each file's best passage may go past the budget.
                tokens, limit = (tokens, budget) if chosen[file] else (tokens + FRAME_TOKENS, room)
                if tokens <= limit:
                    chosen[file][hit.number] = passage
                    budget, room = budget - tokens, room - tokens
        wanted = {hit.file_id for hit in candidates}
        return {
            file: self._note(file, passages) if passages or file.id not in wanted else wording.no_room(file)
            for file, passages in chosen.items()
        }

    def _note(self, file: File, chosen: dict[int, Passage]) -> Note:
        earlier = earlier_notes(self._held, file)
        passages = [passage for _, passage in sorted(chosen.items())]
        held = [passage for passage in passages if any(wording.shows(note, file, passage) for note in earlier)]
        return wording.part(file, [passage for passage in passages if passage not in held], held)

    def _candidates(self, hits: list[Hit], expected: set[File]) -> list[Hit]:
        hits = [hit for hit in hits if hit.file_id in self._files]
        matched = {hit.file_id for hit in hits}
        unmatched = [file for file in self._files.values() if file in expected and file.id not in matched]
        openings = [Hit(file.id, number) for number in range(OPENING_PASSAGES) for file in unmatched]
        around = self._around(hits[0]) if hits else []
        return list(dict.fromkeys(hits[:2] + around + hits[2:] + openings))

    def _around(self, hit: Hit) -> list[Hit]:
        """Returns the neighbours of a passage that ends or begins in mid-sentence. Table rows stand alone."""
        before = max(hit.number - 1, 0)
        passages = self._shelf.passages(self._files[hit.file_id], before, limit=hit.number - before + 1)
        is_cut = [not (passage.header or ends_sentence(passage.text)) for passage in passages]
        return [Hit(hit.file_id, hit.number + 1)] * is_cut[-1] + [Hit(hit.file_id, before)] * is_cut[0]
