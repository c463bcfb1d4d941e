"""A chat that tests drive turn by turn."""

from pannier.chat import upkeep
from pannier.chat.conversation import Conversation
from pannier.core.messages import Message
from pannier.memory.policy import SUMMARY_PROMPT
from pannier.tools.tool import Tool

SUMMARY = "- They talked about many things."
PROSE = "The harbour was calm, and the boats lay still under a pale sky while gulls circled above the quay. "


def is_summary_request(body):
    return body["messages"][-1]["content"].endswith(SUMMARY_PROMPT)


def text_of(body):
    return "\n".join(message["content"] for message in body["messages"])


def add_turns(store, chat_id, turns):
    """Stores finished turns, as an import does, and returns their messages."""
    added, last_id = [], store.chats.get(chat_id).head_id
    with store.transaction():
        for turn in turns:
            for role, text in zip(("user", "assistant"), turn, strict=True):
                added.append(store.messages.add(Message(chat_id=chat_id, parent_id=last_id, role=role, text=text)))
                last_id = added[-1].id
        store.chats.move_head(chat_id, last_id)
    return added


class Chatter:
    def __init__(self, engine, ollama, settings):
        self.engine, self.ollama, self.settings, self.store = engine, ollama, settings, engine.owner.store
        self.conversation = Conversation.new(engine, engine.owner, settings)
        self.id = self.conversation.chat_id
        self.tools, self.result = [], ""
        ollama.respond = lambda body: SUMMARY if is_summary_request(body) else "OK."

    def offer_tool(self):
        async def run(_):
            return self.result

        self.tools = [
            Tool("fetch", "Fetches a record.", {"type": "object", "properties": {"page": {"type": "number"}}}, run)
        ]
        self.settings = self.settings.changed(tool_mode="native")

    def add(self, *turns):
        return add_turns(self.store, self.id, turns)

    def fill(self, turns):
        return self.add(*[("Describe the view.", PROSE * 3)] * turns)

    def ask(self, text):
        return self.conversation.send(text, self.settings, tools=self.tools).wait(60)

    def dialogue(self):
        last_id = self.conversation.chat.head_id
        return self.engine.run(self.engine.dialogue(self.engine.owner, self.id, last_id, self.settings, self.tools))

    def idle(self):
        return self.engine.run(upkeep.while_idle(self.dialogue()))

    @property
    def sent(self):
        return self.ollama.requests[-1]

    @property
    def summary_requests(self):
        return [body for body in self.ollama.requests if is_summary_request(body)]
