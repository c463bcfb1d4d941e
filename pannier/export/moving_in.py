"""Turns another app's chat into one of ours, where questions and replies take turns on every branch."""

import hashlib
from collections import Counter, defaultdict
from contextlib import suppress

from pannier.core.errors import PannierError
from pannier.core.messages import Attachment, Call, Chat, Message, Round
from pannier.core.settings import Settings
from pannier.core.text import counted, shorten, storable
from pannier.documents.intake import attach
from pannier.export.other_apps import Node, OtherChat, Part
from pannier.store import Store

# With no message stored yet, a run of nodes waits here for the rest of its turn.
_Waiting = tuple[Node, ...]
_BLANK = Message(chat_id="", role="user")  # copying it takes a fraction of the time of making one


class Mover:
    """Stores a chat, or those of its messages that an earlier import did not bring. Use it inside a transaction."""

    def __init__(self, store: Store, other: OtherChat, settings: Settings) -> None:
        self.store, self.other, self.settings = store, other, settings
        self.chat_id = hashlib.sha256(f"{other.app} {other.id or other.nodes[0].id}".encode()).hexdigest()[:16]
        self.is_new, self.added, self.lost = False, list[Message](), Counter[str]()
        self._first_id = store.messages.next_id()
        self._stored = {_key(one): one for one in store.messages.all(self.chat_id)}
        self._in_export: set[int] = set()
        self._lost_of_question: dict[int, list[str]] = {}

    def move(self) -> None:
        other, chats = self.other, self.store.chats
        times = [node.created for node in other.nodes if node.created] or [other.updated]
        other.created = other.created or min(times)
        chat = chats.get(self.chat_id)
        if chat is None:
            self.is_new, settings = True, self.settings.changed(system=other.system or self.settings.system)
            asked = (
                part.value for node in other.nodes if node.role == "user" for part in node.parts if part.kind == "text"
            )
            title = shorten(other.title, 200) or shorten(next(asked, ""), 60)
            chat = chats.add(Chat(id=self.chat_id, title=title, settings=settings, created=other.created))
            chats.pin(chat.id, other.pinned)
        head_id = self._add_tree()
        self.store.messages.add_numbered(self.added)
        # A chat that the user has continued here stays on their branch.
        if self.added and (chat.head_id is None or chat.head_id in self._in_export):
            chats.move_head(chat.id, head_id, at=other.updated or max(times))

    def _add_tree(self) -> int:
        """Returns the end of the open branch."""
        nodes = self.other.nodes
        known, children = {node.id for node in nodes}, defaultdict[str | None, list[Node]](list)
        for node in sorted(nodes, key=lambda node: node.created):
            children[node.parent if node.parent in known else None].append(node)
        stack: list[tuple[Node, Message | None, _Waiting, bool]] = [
            (one, None, (), False) for one in children.pop(None, [])[::-1]
        ]
        ends: list[tuple[bool, float, int]] = []
        while stack:
            node, parent, waiting, is_open = stack.pop()
            if node.role and waiting and node.role != waiting[0].role:
                parent, waiting = self._add(parent, waiting), ()
            if node.role:
                waiting += (node,)
            elif self.is_new:
                self.lost.update(part.value for part in node.parts if part.kind == "lost")
            is_open = is_open or node.id == self.other.open_id
            below = children.pop(node.id, [])
            stack += [(child, parent, waiting, is_open) for child in reversed(below)]
            if waiting and not below:
                end = self._add(parent, waiting)
                if end.role == "user":
                    end = self._add(end, (Node("", None, "assistant"),))
                ends.append((is_open, end.created, end.id))
        if children:
            raise ValueError("its messages form a ring")
        return max(ends)[2]

    def _add(self, parent: Message | None, nodes: _Waiting) -> Message:
        if parent is None and nodes[0].role == "assistant":
            parent = self._add(None, (Node("", None, "user", nodes[0].created),))
        parts = [part for node in nodes for part in node.parts]
        created = nodes[0].created or (parent.created if parent else self.other.created)
        place = {"chat_id": self.chat_id, "parent_id": parent and parent.id, "role": nodes[0].role, "created": created}
        message = _BLANK.model_copy(update=place | {"rounds": [], "attachments": []})
        _fill(message, parts)
        if _key(message) not in self._stored:
            lost = [part.value for part in parts if part.kind == "lost"]
            for part in (part for part in parts if part.kind == "file"):
                if attachment := self._attached(part):
                    message.attachments.append(attachment)
                else:
                    lost.append("attached file")
            self.lost.update(lost)
            if parent and message.role == "assistant":
                message.settings = Settings(model=nodes[-1].model or self.other.app, system=self.other.system)
                if missing := Counter(self._lost_of_question.get(parent.id, []) + lost):
                    message.notices = [f"Not imported from {self.other.app}: {listed(missing)}."]
            message.id = self._first_id + len(self.added)
            self._stored[_key(message)] = message
            self._lost_of_question[message.id] = lost
            self.added.append(message)
        stored = self._stored[_key(message)]
        self._in_export.add(stored.id)
        return stored

    def _attached(self, part: Part) -> Attachment | None:
        """An export holds only the text that the other app read from a file."""
        with suppress(PannierError):
            name = part.name.removesuffix(".txt") + ".txt"
            return attach(self.store, self.chat_id, name, storable(part.value).encode()) if part.value else None
        return None


def listed(nouns: Counter[str]) -> str:
    return ", ".join(counted(number, noun) for noun, number in nouns.most_common())


def _key(message: Message) -> tuple[object, ...]:
    return message.parent_id, message.created, storable(message.text), len(message.calls)


def _fill(message: Message, parts: list[Part]) -> None:
    """Calls close a round. What is written after the last round is the answer."""
    current = Round(calls=[])
    for kind, value, name in parts:
        if kind in ("text", "thinking") and value.strip():
            if current.calls:
                message.rounds.append(current)
                current = Round()
            setattr(current, kind, "\n\n".join(filter(None, [getattr(current, kind), value])))
        elif kind == "call":
            arguments = value if isinstance(value, dict) else {"input": value}
            current.calls.append(Call(name=name, arguments=arguments, status="ok"))
        elif kind == "result":
            current.calls = current.calls or [Call(name=name, status="ok")]
            call = next((call for call in current.calls if not call.result), current.calls[-1])
            call.result = "\n\n".join(filter(None, [call.result, value]))
        elif kind == "error":
            message.status, message.error = "error", str(value)
    if current.calls:
        message.rounds.append(current)
    else:
        message.text, message.thinking = current.text, current.thinking
    if message.role == "assistant" and message.is_blank and not message.error:
        message.status = "stopped"
