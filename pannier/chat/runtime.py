"""What all the chats of one process share."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pannier.calling.garbling import template_garbles
from pannier.calling.mode import Guided, Mode, Native, auto_mode
from pannier.chat.dialogue import Dialogue
from pannier.chat.indexer import Indexer
from pannier.chat.job import Jobs
from pannier.chat.notes import open_library
from pannier.chat.read_ahead import ReadAhead
from pannier.chat.shared_models import allowed_settings, find_model
from pannier.chat.tables import ChatTables, chat_tables
from pannier.core.messages import Message
from pannier.core.settings import Settings
from pannier.documents.notes import question_message
from pannier.memory.past import Memory
from pannier.prompts.prompt import PromptBuilder
from pannier.prompts.tokens import Counter
from pannier.servers.registry import Servers
from pannier.store.user import User
from pannier.toolbox import Toolbox
from pannier.tools.tool import Tool

# Stands in for the toolbox's tools, or changes them.
Tools = list[Tool] | Callable[[list[Tool]], list[Tool]] | None


@dataclass(eq=False)
class Runtime:
    loop: asyncio.AbstractEventLoop
    owner: User  # whose preferences hold what was learned about each model
    servers: Servers
    toolbox: Toolbox
    jobs: Jobs
    read_ahead: ReadAhead
    indexer: Indexer
    offers_tools: bool

    async def dialogue(
        self,
        user: User,
        chat_id: str,
        last_id: int | None,
        settings: Settings,
        tools: Tools = None,
        question: Message | None = None,
    ) -> Dialogue:
        """Gathers what the prompt after a message needs. Nothing of the chat is sent anywhere.

        `question` is the next one, if it is known. It chooses among many tools or tables, and may bring a table.
        """
        settings, store, text = allowed_settings(user, settings), user.store, question.text if question else ""
        server, model = await find_model(self.servers, self.owner, user, settings.model)
        tables = ChatTables()
        if not isinstance(tools, list):
            adjust, tools = tools or list, await self.toolbox.offered(user, settings)
            if self.offers_tools and settings.tool_choice != "none":
                library = await open_library(user, settings, self.indexer, update=question is not None)
                tables = await chat_tables(store, chat_id, question.id if question else last_id, library, text)
                tools = [*tools, tables.tool] if tables.tool else tools
            tools = adjust(tools)

        preferences, window = self.owner.store.preferences, settings.window(model.window)
        has_vision = "vision" in model.capabilities
        images = store.outputs.images if has_vision else lambda call: []
        given = settings, tools, window, partial(question_message, store, has_vision), images
        wanted = auto_mode(model) if settings.tool_mode == "auto" else settings.tool_mode
        if tools and wanted == "native" and "tools" in model.capabilities:
            last = store.messages.get(last_id)
            is_garbled = await template_garbles(server, model, settings, preferences)
            mode: Mode = Native(*given, is_garbled, text, last.mode_data.offered if last else ())
        else:
            mode = Guided(*given, model.parameters) if tools else Mode(*given)

        counter, reply_room = Counter(preferences, model), min(settings.max_tokens, window // 2)
        builder = PromptBuilder(settings.system, mode.head(), mode.replay, counter, window, model.window, reply_room)
        memory = Memory.load(store, chat_id, last_id, builder)
        return Dialogue(user, settings, server, model, tools, mode, memory, tables.notes, self.read_ahead.saw)
