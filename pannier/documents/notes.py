"""What the model gets of a chat's attachments."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from pannier.core.messages import Message, Note, asked_text
from pannier.documents import wording
from pannier.documents.excerpts import Excerpts, earlier_notes
from pannier.documents.scope import scope_of
from pannier.documents.search import Found, search
from pannier.documents.shelf import File, Shelf
from pannier.documents.summary import Summarizer
from pannier.memory import recall, upkeep
from pannier.servers.base import WireMessage

if TYPE_CHECKING:
    from pannier.chat.dialogue import Dialogue
    from pannier.chat.turn import Turn

# Of the window. Reading is most of the wait, so a file gets far less than would fit; a user with a fast machine raises
# the context size and gets more.
SMALL_FILE_SHARE = 1 / 4
UNSEARCHABLE_SHARE = 1 / 2  # for a new file when no passage answers to the question, as with "review this"
ROOM_SHARE = 0.9  # token counts are estimates
LEAST_SUMMARY_TOKENS = 120
MOST_CHARACTERS_PER_TOKEN = 8


async def add_attachment_notes(turn: Turn) -> None:
    """Adds to the reply's notes what the question needs of the attached files."""
    shelf = Shelf(turn.dialogue.user.store, turn.question.chat_id)
    if shelf.is_empty:
        return
    briefing = _Briefing(turn, shelf)
    if not briefing.files:
        return
    await briefing.study()
    # Making room for the notes can fold away the very text that they count on. They are then chosen again.
    past = None
    while past != turn.dialogue.past.turns:
        past, turn.reply.notes = turn.dialogue.past.turns, []
        turn.reply.notes = await briefing.notes()
        await upkeep.fit(turn, turn.dialogue.mode.replay(turn.question, turn.reply) + _held_back(turn))
    turn.save()


def _held_back(turn: Turn) -> list[WireMessage]:
    """Returns filler as long as what recall and the calling mode may yet add, so that they fold nothing further."""
    tokens = min(recall.MAX_TOKENS + upkeep.SLACK_TOKENS, upkeep.room(turn))
    return [{"role": "user", "content": "0" * int(tokens / turn.dialogue.counter.text("0" * 100) * 100)}]


def question_message(dialogue: Dialogue, question: Message, reply: Message) -> WireMessage:
    """Returns a question as the model gets it, with its notes and images."""
    message: WireMessage = {"role": "user", "content": asked_text(question, reply)}
    ids = [image for note in reply.notes for image in note.images]
    if ids and _sees(dialogue):
        message["images"] = list(filter(None, map(Shelf(dialogue.user.store, question.chat_id).image, ids)))
    return message


def _sees(dialogue: Dialogue) -> bool:
    return "vision" in dialogue.model.capabilities


class _Briefing:
    """Chooses one note for each file on the question's branch."""

    def __init__(self, turn: Turn, shelf: Shelf) -> None:
        self._turn, self._dialogue, self._shelf = turn, turn.dialogue, shelf
        self._fresh: set[File] = set()  # attached since the model last answered
        self._subjects: list[File] = []  # what "this" means: the files that the question names, or else the latest
        self.files = self._on_branch()
        self._named = [file for file in self.files if file.name.casefold() in turn.question.text.casefold()]
        self._subjects = self._named or self._subjects
        self._found = Found([])
        self._is_pointed = False  # the question's own words lead to passages
        self._wants_whole = False
        self._left = 0

    def _on_branch(self) -> list[File]:
        files: list[File] = []
        for message in self._dialogue.user.store.messages.branch(self._turn.question.id):
            if added := [file for one in message.attachments if (file := self._shelf.file(one.id))]:
                files += added
                self._subjects = added
                self._fresh.update(added)
            elif message.role == "assistant" and not message.is_blank:
                self._fresh.clear()
        return list(dict.fromkeys(files))

    async def study(self) -> None:
        """Works out what the question needs: the passages that bear on it, or all of a file."""
        question = self._turn.question.text
        for file in self._named:
            question = question.casefold().replace(file.name.casefold(), " ")
        self._found = await self._find(question)
        self._is_pointed = self._found.is_sure or self._found.is_placed
        self._left = self._room()
        subjects = [file for file in self._subjects if not file.is_image]
        if not all(self._is_held(file) or (file in self._fresh and self._small(file)) for file in subjects):
            found = await scope_of(self._turn, question, self._found, self._find, is_fresh=bool(self._fresh))
            self._wants_whole, self._found = found is None, found or Found([])

    async def _find(self, text: str) -> Found:
        files = [file for file in self.files if not file.is_image]
        return await asyncio.to_thread(search, self._shelf, files, text)

    async def notes(self) -> list[Note]:
        self._left = self._room()
        notes: dict[File, Note] = {}
        for file in dict.fromkeys([*self._subjects, *reversed(self.files)]):
            if note := self._image(file) if file.is_image else self._unabridged(file):
                notes[file] = self._spend(note)
        long = [file for file in self._subjects if self._wants_whole and file not in notes]
        for done, file in enumerate(long):
            notes[file] = self._spend(await self._all_of(file, self._left // (len(long) - done)))
        excerpts = Excerpts(self._dialogue, self._shelf, [file for file in self.files if file not in notes])
        notes |= excerpts.notes(self._found.hits, {*self._fresh, *self._named}, self._left)
        return [notes[file] for file in self.files]

    def _room(self) -> int:
        return int(upkeep.room(self._turn) * ROOM_SHARE)

    def _tokens(self, note: Note) -> int:
        message: WireMessage = {"role": "user", "content": note.text, "images": note.images}
        return self._dialogue.counter.messages([message]) if note.text else 0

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
        return self._whole(file, min(self._left, self._dialogue.window * share))

    def _is_held(self, file: File) -> bool:
        texts = [note.text for note in earlier_notes(self._dialogue, file) if len(note.text) > file.characters / 2]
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
        if not _sees(self._dialogue):
            return wording.unseen_image(file, tell_model=is_wanted)
        is_held = any(file.id in note.images for note in earlier_notes(self._dialogue, file))
        if is_held or not (is_wanted or file in self._subjects):
            return wording.old_image(file, is_held)
        note = wording.image(file)
        return note if self._tokens(note) <= self._left else wording.no_room(file)

    async def _all_of(self, file: File, tokens: int) -> Note:
        if note := self._whole(file, tokens):
            return note
        share = int(min(tokens, self._dialogue.window * SMALL_FILE_SHARE))
        if any(map(wording.is_summary, earlier_notes(self._dialogue, file))):
            return wording.still_summarized(file)
        if tokens < LEAST_SUMMARY_TOKENS:
            return wording.no_room(file)
        summaries = await Summarizer(self._turn, self._shelf, file).cover(int(share * ROOM_SHARE))
        return wording.summarized(file, summaries)
