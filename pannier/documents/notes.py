"""What the model gets of a chat's attachments."""

from collections.abc import Mapping

from pannier.core.messages import Message, Note, asked_text
from pannier.documents import wording
from pannier.documents.reader import Reader
from pannier.documents.scope import Find, scope_of
from pannier.documents.search import Located, choose_passages, opening_hits
from pannier.documents.summary import Summarizer
from pannier.search.passages import Passage
from pannier.servers.base import WireMessage
from pannier.store import Store
from pannier.store.attachments import File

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
        message["images"] = [image for one in ids if (image := store.attachments.image(question.chat_id, one))]
    return message


def attached_files(store: Store, chat_id: str, last_id: int | None) -> dict[int, list[File]]:
    """Returns the files of each question on a branch, oldest first. Only the part since the compaction is walked."""
    if not (everywhere := store.attachments.by_question(chat_id)):
        return {}
    compaction = store.compactions.in_force(chat_id, last_id)
    recent = set(store.messages.ids_back(last_id, after=compaction.through_id))
    return {one: files for one, files in everywhere.items() if files and (one in recent or compaction.covers(one))}


def _last_answer_id(store: Store, last_id: int | None) -> int:
    messages = (message for page in store.messages.pages_back(last_id) for message in reversed(page))
    return next((message.id for message in messages if message.role == "assistant" and not message.is_blank), 0)


class Briefing:
    """Chooses one note for each file on a question's branch."""

    def __init__(self, store: Store, question: Message, reader: Reader, given: Mapping[str, Note]) -> None:
        """`given` has the notes, by id, of files that reach the model in another way. A draft's id is 0."""
        self._question, self._reader, self._attachments, self._given = question, reader, store.attachments, given
        attached = attached_files(store, question.chat_id, question.id or question.parent_id)
        answered = _last_answer_id(store, question.parent_id) if attached else 0
        self.files = list(dict.fromkeys(file for files in attached.values() for file in files))
        self.searched = [file for file in self.files if not (file.is_image or file.id in given)]
        self._fresh = {file for one, files in attached.items() if one > answered for file in files}
        self._named = [file for file in self.files if file.name.casefold() in question.text.casefold()]
        # What "this" means: the files that the question names, or else the latest.
        self._subjects = self._named or attached.get(max(attached, default=0), [])
        self._held: list[Note] = []  # the notes that the prompt already holds
        self._found = Located()
        self._is_pointed = False  # the question's own words lead to passages
        self._wants_whole = False
        self._left = 0

    async def study(self, held: list[Note], room: int, find: Find, *, may_ask: bool = True) -> None:
        """Works out what the question needs: the passages that bear on it or, if `may_ask`, maybe all of a file."""
        question = self._question.text
        for file in self._named:
            question = question.casefold().replace(file.name.casefold(), " ")
        self._held, self._left = held, int(room * ROOM_SHARE)
        if all(map(self._is_held, self.searched)):
            return
        self._found = await find(question)
        self._is_pointed = self._found.is_sure or self._found.is_placed
        subjects = [file for file in self._subjects if file in self.searched]
        if may_ask and not all(self._is_held(file) or (file in self._fresh and self._small(file)) for file in subjects):
            found = await scope_of(self._reader, room, question, self._found, find, is_fresh=bool(self._fresh))
            self._wants_whole, self._found = found is None, found or Located()

    async def notes(self, held: list[Note], room: int) -> list[Note]:
        self._held, self._left = held, int(room * ROOM_SHARE)
        notes: dict[File, Note] = {}
        for file in dict.fromkeys([*self._subjects, *reversed(self.files)]):
            if note := self._given.get(file.id) or (self._image(file) if file.is_image else self._unabridged(file)):
                notes[file] = self._spend(note)
        # Summaries of a table's parts would lose its figures.
        long = [file for file in self._subjects if self._wants_whole and file not in notes and file.unit != "row"]
        for done, file in enumerate(long):
            notes[file] = self._spend(await self._all_of(file, self._left // (len(long) - done)))
        notes |= self._parts([file for file in self.files if file not in notes])
        return [notes[file] for file in self.files]

    def _parts(self, files: list[File]) -> dict[File, Note]:
        """A file that is new or named, and that nothing matches, shows how it begins."""
        hits = [hit for hit in self._found.hits if any(hit.source == file.id for file in files)]
        for file in files:
            if (file in self._fresh or file in self._named) and all(hit.source != file.id for hit in hits):
                hits += opening_hits(self._attachments, file)
        wanted = {hit.source for hit in hits}
        chosen = choose_passages(hits, self._reader, self._left, self._found.is_placed)
        return {
            file: self._part(file, chosen.get(file.id, []))
            if file.id in chosen or file.id not in wanted
            else wording.no_room(file)
            for file in files
        }

    def _part(self, file: File, passages: list[Passage]) -> Note:
        """Passages that the prompt already holds are cited, not repeated."""
        earlier = wording.notes_on(file, self._held)
        held = [one for one in passages if any(one.text.strip() in note.text for note in earlier)]
        is_guess = bool(self._found.hits) and not (self._found.is_fair or self._found.is_placed)
        return wording.part(file, [one for one in passages if one not in held], held, is_guess)

    def _tokens(self, note: Note) -> int:
        message: WireMessage = {"role": "user", "content": note.text, "images": note.images}
        return self._reader.counter.messages([message]) if note.text else 0

    def _spend(self, note: Note) -> Note:
        self._left -= self._tokens(note)
        return note

    def _whole(self, file: File, tokens: float) -> Note | None:
        if file.characters > tokens * MOST_CHARACTERS_PER_TOKEN:
            return None
        note = wording.whole(file, self._attachments.passages(file))
        return note if self._tokens(note) <= tokens else None

    def _small(self, file: File) -> Note | None:
        share = UNSEARCHABLE_SHARE if file in self._fresh and not self._is_pointed else SMALL_FILE_SHARE
        return self._whole(file, min(self._left, self._reader.window * share))

    def _is_held(self, file: File) -> bool:
        texts = [note.text for note in wording.notes_on(file, self._held) if len(note.text) > file.characters / 2]
        return bool(texts) and wording.whole(file, self._attachments.passages(file)).text in texts

    def _unabridged(self, file: File) -> Note | None:
        """A small file goes in when it is attached, and again after a compaction if the question may need it."""
        if self._is_held(file):
            return wording.still_whole(file)
        is_wanted = file in self._fresh or file in self._named or any(hit.source == file.id for hit in self._found.hits)
        return self._small(file) if is_wanted else None

    def _image(self, file: File) -> Note:
        is_wanted = file in self._fresh or file in self._named
        if "vision" not in self._reader.model.capabilities:
            return wording.unseen_image(file, tell_model=is_wanted)
        is_held = any(file.id in note.images for note in wording.notes_on(file, self._held))
        if is_held or not (is_wanted or file in self._subjects):
            return wording.old_image(file, is_held)
        note = wording.image(file)
        return note if self._tokens(note) <= self._left else wording.no_room(file)

    async def _all_of(self, file: File, tokens: int) -> Note:
        if note := self._whole(file, tokens):
            return note
        share = int(min(tokens, self._reader.window * SMALL_FILE_SHARE))
        if any(map(wording.is_summary, wording.notes_on(file, self._held))):
            return wording.still_summarized(file)
        if tokens < LEAST_SUMMARY_TOKENS:
            return wording.no_room(file)
        summaries = await Summarizer(self._reader, self._attachments, file).cover(int(share * ROOM_SHARE))
        return wording.summarized(file, summaries)
