"""What all the chats of one process share."""

import asyncio
from dataclasses import dataclass
from functools import partial

from pannier.calling import choose_mode
from pannier.chat.dialogue import Dialogue
from pannier.chat.indexer import Indexer
from pannier.chat.job import Jobs
from pannier.chat.read_ahead import ReadAhead
from pannier.chat.shared_models import allowed_settings, find_model
from pannier.core.settings import Settings
from pannier.documents.notes import question_message
from pannier.memory.past import Memory
from pannier.prompts.prompt import PromptBuilder
from pannier.prompts.tokens import Counter
from pannier.servers.registry import Servers
from pannier.store.user import User
from pannier.toolbox import Toolbox
from pannier.tools.tool import Tool


@dataclass(eq=False)
class Runtime:
    loop: asyncio.AbstractEventLoop
    owner: User  # whose preferences hold what was learned about each model
    servers: Servers
    toolbox: Toolbox
    jobs: Jobs
    read_ahead: ReadAhead
    indexer: Indexer

    async def dialogue(
        self, user: User, chat_id: str, last_id: int | None, settings: Settings, tools: list[Tool] | None = None
    ) -> Dialogue:
        """Gathers what the prompt after a message needs. Nothing of the chat is sent anywhere."""
        settings = allowed_settings(user, settings)
        server, model = await find_model(self.servers, self.owner, user, settings.model)
        if tools is None:
            tools = await self.toolbox.offered(user, settings)
        preferences, window = self.owner.store.preferences, settings.window(model.window)
        asked = partial(question_message, user.store, "vision" in model.capabilities)
        mode = await choose_mode(server, model, settings, tools, preferences, asked)
        counter, reply_room = Counter(preferences, model), min(settings.max_tokens, window // 2)
        builder = PromptBuilder(settings.system, mode.head(), mode.replay, counter, window, model.window, reply_room)
        memory = Memory.load(user.store, chat_id, last_id, builder)
        return Dialogue(user, settings, server, model, tools, mode, memory, self.read_ahead.saw)
