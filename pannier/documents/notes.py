"""What the model gets of a chat's attachments."""

import asyncio

from pannier.core.messages import Message, Note, asked_text
from pannier.documents import wording
from pannier.documents.excerpts import Excerpts, earlier_notes
from pannier.documents.reader import Reader
from pannier.documents.scope import scope_of
from pannier.documents.search import Found, search
from pannier.documents.shelf import File, Shelf
from pannier.documents.summary import Summarizer
from pannier.servers.base import WireMessage
from pannier.store import Store

# Of the window. Reading is most of the wait, so a file gets far less than would fit; a user with a fast machine raises
# the context size and gets more.
SMALL_FILE_SHARE = 1 / 4
UNSEARCHABLE_SHARE = 1 / 2  # for a new file when no passage answers to the question, as with "review this"
ROOM_SHARE = 0.9  # token counts are estimates
LEAST_SUMMARY_TOKENS = 120
MOST_CHARACTERS_PER_TOKEN = 8


def question_message(store: Store, has_vision: bool, question: Message, reply: Message) -> WireMessage:
    """Returns a question as the model gets it, with its notes and images."""
    message: WireMessage = {"role": "user", "content": asked_text(question, reply)}
    ids = [image for note in reply.notes for image in note.images]
    if ids and has_vision:
        message["images"] = list(filter(None, map(Shelf(store, question.chat_id).image, ids)))
    return message


class Briefing:
    """Chooses one note for each file on the question's branch."""

    def __init__(self, store: Store, question: Message, reader: Reader) -> None:
        self._question, self._reader, self._shelf = question, reader, Shelf(store, question.chat_id)
        self._held: list[Note] = []  # the notes that the prompt already holds
        self._fresh: set[File] = set()  # attached since the model last answered
        self._subjects: list[File] = []  # what "this" means: the files that the question names, or else the latest
        self.files = [] if self._shelf.is_empty else self._on_branch(store)
        self._named = [file for file in self.files if file.name.casefold() in question.text.casefold()]
        self._subjects = self._named or self._subjects
        self._found = Found([])
        self._is_pointed = False  # the question's own words lead to passages
        self._wants_whole = False
        self._left = 0

    def _on_branch(self, store: Store) -> list[File]:
        files: list[File] = []
        for message in store.messages.branch(self._question.id):
            if added := [file for one in message.attachments if (file := self._shelf.file(one.id))]:
                files += added
                self._subjects = added
                self._fresh.update(added)
            elif message.role == "assistant" and not message.is_blank:
                self._fresh.clear()
        return list(dict.fromkeys(files))

    async def study(self, held: list[Note], room: int) -> None:
        """Works out what the question needs: the passages that bear on it, or all of a file."""
        question = self._question.text
        for file in self._named:
            question = question.casefold().replace(file.name.casefold(), " ")
        self._found = await self._find(question)
        self._is_pointed = self._found.is_sure or self._found.is_placed
        self._held, self._left = held, int(room * ROOM_SHARE)
        subjects = [file for file in self._subjects if not file.is_image]
        if not all(self._is_held(file) or (file in self._fresh and self._small(file)) for file in subjects):
            found = await scope_of(self._reader, room, question, self._found, self._find, is_fresh=bool(self._fresh))
            self._wants_whole, self._found = found is None, found or Found([])

    async def _find(self, text: str) -> Found:
        files = [file for file in self.files if not file.is_image]
        return await asyncio.to_thread(search, self._shelf, files, text)

    async def notes(self, held: list[Note], room: int) -> list[Note]:
        self._held, self._left = held, int(room * ROOM_SHARE)
        notes: dict[File, Note] = {}
        for file in dict.fromkeys([*self._subjects, *reversed(self.files)]):
            if note := self._image(file) if file.is_image else self._unabridged(file):
                notes[file] = self._spend(note)
        long = [file for file in self._subjects if self._wants_whole and file not in notes]
        for done, file in enumerate(long):
            notes[file] = self._spend(await self._all_of(file, self._left // (len(long) - done)))
        excerpts = Excerpts(self._reader, held, self._shelf, [file for file in self.files if file not in notes])
        notes |= excerpts.notes(self._found.hits, {*self._fresh, *self._named}, self._left)
        return [notes[file] for file in self.files]

    def _tokens(self, note: Note) -> int:
        message: WireMessage = {"role": "user", "content": note.text, "images": note.images}
        return self._reader.counter.messages([message]) if note.text else 0

    def _spend(self, note: Note) -> Note:
        self._left -= self._tokens(note)
        return note

    def _whole(self, file: File, tokens: float) -> Note | None:
        if file.characters > tokens * MOST_CHARACTERS_PER_TOKEN:
            return None
        note = wording.whole(file, self._shelf.passages(file))
        return note if self._tokens(note) <= tokens else None

    def _small(self, file: File) -> Note | None:
        share = UNSEARCHABLE_SHARE if file in self._fresh and not self._is_pointed else SMALL_FILE_SHARE
        return self._whole(file, min(self._left, self._reader.window * share))

    def _is_held(self, file: File) -> bool:
        texts = [note.text for note in earlier_notes(self._held, file) if len(note.text) > file.characters / 2]
        return bool(texts) and wording.whole(file, self._shelf.passages(file)).text in texts

    def _unabridged(self, file: File) -> Note | None:
        """A small file goes in when it is attached, and again after a fold if the question may need it."""
        if self._is_held(file):
            return wording.still_whole(file)
        is_wanted = (
            file in self._fresh or file in self._named or any(hit.file_id == file.id for hit in self._found.hits)
        )
        return self._small(file) if is_wanted else None

    def _image(self, file: File) -> Note:
        is_wanted = file in self._fresh or file in self._named
        if "vision" not in self._reader.model.capabilities:
            return wording.unseen_image(file, tell_model=is_wanted)
        is_held = any(file.id in note.images for note in earlier_notes(self._held, file))
        if is_held or not (is_wanted or file in self._subjects):
            return wording.old_image(file, is_held)
        note = wording.image(file)
        return note if self._tokens(note) <= self._left else wording.no_room(file)

    async def _all_of(self, file: File, tokens: int) -> Note:
        if note := self._whole(file, tokens):
            return note
        share = int(min(tokens, self._reader.window * SMALL_FILE_SHARE))
        if any(map(wording.is_summary, earlier_notes(self._held, file))):
            return wording.still_summarized(file)
        if tokens < LEAST_SUMMARY_TOKENS:
            return wording.no_room(file)
        summaries = await Summarizer(self._reader, self._shelf, file).cover(int(share * ROOM_SHARE))
        return wording.summarized(file, summaries)
