"""What goes beside a question: passages of its files and its library, and what is recalled from earlier."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from pannier.chat.dialogue import Dialogue
from pannier.chat.indexer import WAIT_SECONDS, Indexer
from pannier.core.errors import PannierError
from pannier.core.messages import Message, Note
from pannier.core.settings import Settings
from pannier.documents.library import Library
from pannier.documents.notes import Briefing
from pannier.documents.reader import Ask, Reader
from pannier.documents.search import Located, search
from pannier.memory import fitting, recall
from pannier.memory.policy import load_policy
from pannier.search.excerpts import Selection
from pannier.search.words import terms
from pannier.servers.base import WireMessage
from pannier.store.attachments import File
from pannier.store.user import User


@dataclass(frozen=True)
class Hooks:
    """What gathering notes needs of a turn."""

    dialogue: Callable[[], Dialogue]  # as it is now; making room changes it
    room: Callable[[], int]  # the tokens that notes may still take
    make_room: Callable[[list[WireMessage]], Awaitable[object]]  # for the turn so far, and these messages
    ask_in_chat: Ask
    ask_alone: Ask
    progress: Callable[[str], None]
    notice: Callable[[str], None]


async def add_notes(question: Message, reply: Message, indexer: Indexer, hooks: Hooks, selection: Selection) -> None:
    """Sets the reply's notes."""
    dialogue = hooks.dialogue()
    asking = hooks.ask_in_chat, hooks.ask_alone
    reader = Reader(dialogue.model, dialogue.counter, dialogue.window, selection, *asking, hooks.progress, hooks.notice)
    briefing = Briefing(dialogue.user.store, question, reader, dialogue.table_notes)
    if briefing.files:
        find = partial(_search_files, dialogue, briefing.searched, indexer, hooks.progress)
        await briefing.study(dialogue.past.notes, hooks.room(), find)
        # Making room for the notes can compact the very text that they count on. They are then chosen again.
        turns = None
        while turns != hooks.dialogue().past.turns:
            turns, reply.notes = hooks.dialogue().past.turns, []
            reply.notes = await briefing.notes(hooks.dialogue().past.notes, hooks.room())
            await hooks.make_room(_held_back(dialogue, hooks.room()))
    if library := await _updated_library(dialogue, indexer, hooks):
        reply.notes += await _from_library(dialogue, library, question.text, indexer, hooks.room(), reader)
    # Compaction comes first, so that what it takes out can be recalled for this very question.
    await hooks.make_room([])
    dialogue = hooks.dialogue()
    reply.notes += await _from_memory(dialogue, question.text, reply.notes, indexer, hooks.room(), selection)


async def draft_notes(dialogue: Dialogue, text: str, indexer: Indexer, selection: Selection) -> list[Note]:
    """Returns the notes that a draft would get, as far as they can be known with no request to the chat's model."""
    notes: list[Note] = []
    folder = _folder(dialogue, indexer)
    if not text:  # what has changed in the library is then read before the question comes
        await _if_there(folder, indexer, 0)
        return notes

    def room() -> int:
        content = "\n\n".join([*(note.text for note in notes), text])
        return fitting.room(dialogue.memory, [{"role": "user", "content": content}])

    question = Message(chat_id=dialogue.chat_id, parent_id=dialogue.last_id, role="user", text=text)
    reader = Reader(dialogue.model, dialogue.counter, dialogue.window, selection)
    briefing = Briefing(dialogue.user.store, question, reader, dialogue.table_notes)
    if briefing.files:
        find = partial(_search_files, dialogue, briefing.searched, indexer, None)
        await briefing.study(dialogue.past.notes, room(), find, may_ask=False)
        notes += await briefing.notes(dialogue.past.notes, room())
    if library := indexer.opened(folder):
        notes += await _from_library(dialogue, library, text, indexer, room(), reader)
    return notes + await _from_memory(dialogue, text, notes, indexer, room(), selection)


def _held_back(dialogue: Dialogue, room: int) -> list[WireMessage]:
    """Returns filler as long as what recall and the calling mode may yet add, so that they compact nothing further."""
    tokens = min(recall.MAX_TOKENS + fitting.SLACK_TOKENS, room)
    return [{"role": "user", "content": "0" * int(tokens / dialogue.counter.text("0" * 100) * 100)}]


async def _search_files(
    dialogue: Dialogue, files: list[File], indexer: Indexer, progress: Callable[[str], None] | None, text: str
) -> Located:
    """With no `progress`, this is for a draft, and starts nothing."""
    store = dialogue.user.store
    index = store.indexes.files(files)
    found = await asyncio.to_thread(search, store, files, text, await indexer.nearest(index, text))
    if progress is None or sum(file.characters for file in files) < dialogue.window:  # these go in whole
        return found
    subject = dialogue.user.id, dialogue.chat_id, "files"
    if found.is_sure or found.is_placed or len(terms(text)) < 3:
        await indexer.embed(subject, index)
        return found
    await indexer.embed(subject, index, WAIT_SECONDS, progress)
    nearest = await indexer.nearest(index, text)
    return await asyncio.to_thread(search, store, files, text, nearest) if nearest else found


def _own_folder(user: User, settings: Settings) -> str:
    """A guest cannot name a folder of the owner's."""
    return settings.library if user.is_owner else user.published.settings.library if user.published else ""


def _folder(dialogue: Dialogue, indexer: Indexer) -> str:
    """Small models seldom think of searching, so with no library the file tools' folder is searched for them."""
    has_tool = any(tool.name == "search_files" and tool.key.startswith("shipped:") for tool in dialogue.tools)
    workspace = has_tool and dialogue.user.is_owner and not dialogue.model.remote_host and indexer.workspace()
    return _own_folder(dialogue.user, dialogue.settings) or str(workspace or "")


async def open_library(user: User, settings: Settings, indexer: Indexer, *, update: bool = True) -> Library | None:
    """Returns the chat's library, if its folder is there. Without `update` it is as last read, and nothing waits."""
    folder = _own_folder(user, settings)
    return await _if_there(folder, indexer, WAIT_SECONDS) if update else indexer.opened(folder)


async def _if_there(folder: str, indexer: Indexer, seconds: float) -> Library | None:
    try:
        return await indexer.update(folder, seconds) if folder else None
    except PannierError:
        return None


async def _updated_library(dialogue: Dialogue, indexer: Indexer, hooks: Hooks) -> Library | None:
    if not (folder := _own_folder(dialogue.user, dialogue.settings)):
        return await _if_there(_folder(dialogue, indexer), indexer, WAIT_SECONDS)
    library = await indexer.update(folder, WAIT_SECONDS, hooks.progress)
    if progress := indexer.progress(library):
        hooks.notice(f"Only {progress.done:,} of {progress.total:,} new documents had been read for this answer.")
    else:
        await indexer.embed(library.folder, library.index)
    if library.is_over_limit:
        hooks.notice(f"Only the first {len(library.files):,} files were searched; choose a smaller folder.")
    return library


async def _from_library(
    dialogue: Dialogue, library: Library, question: str, indexer: Indexer, room: int, reader: Reader
) -> list[Note]:
    is_own = bool(_own_folder(dialogue.user, dialogue.settings))
    found = await asyncio.to_thread(library.search, question, await indexer.nearest(library.index, question))
    # The file tools' folder was not given to answer from, so it takes a better match.
    if found.is_match if is_own else found.is_fair and len(terms(question)) > 1:
        return library.notes(found, reader, room)
    return [Note(source="attached", label="The library has no passage on this.", text="")] * is_own


async def _from_memory(
    dialogue: Dialogue, question: str, beside: list[Note], indexer: Indexer, room: int, selection: Selection
) -> list[Note]:
    memory, store, notes = dialogue.memory, dialogue.user.store, []
    if memory.past.compaction.id:
        index = store.indexes.compacted(memory.chat_id, memory.past.compaction)
        nearest, spent = await indexer.nearest(index, question), sum(dialogue.counter.text(one.text) for one in beside)
        notes += await asyncio.to_thread(recall.recall, memory, question, room, nearest, spent, selection)
        if selection.is_sent:
            await indexer.embed((dialogue.user.id, memory.chat_id, "messages"), index)
    chat = store.chats.get(memory.chat_id)
    # Checks and API requests run in unlisted chats, and must not depend on what the user said elsewhere.
    wanted = (chat is None or chat.listed) and recall.other_chats(memory, question)
    if not (wanted and load_policy(store).search_chats):
        return notes
    if host := dialogue.model.remote_host:
        return [
            *notes,
            Note(source="recalled", label=f"Your other chats were not searched, as they would go to {host}.", text=""),
        ]
    room -= sum(dialogue.counter.text(note.text) for note in notes)
    nearest = await indexer.nearest(wanted.messages, wanted.subject)
    if selection.is_sent:
        await indexer.embed(dialogue.user.id, wanted.messages)
    return notes + await asyncio.to_thread(recall.recall_chats, memory, wanted, nearest, room)
