"""Recall on one of LoCoMo's long conversations, replayed as a chat or attached as a file.

The data is data/locomo10.zip of github.com/snap-research/locomo (Maharana et al. 2024). Only questions whose answer
stands in one sentence are asked. Each is a branch from the same place, so that none gains from another's passages.
"""

import json
import os
import re
import statistics
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from unittest.mock import Mock

import click

from benchmarks.memory import rig
from pannier.chat.notes import draft_notes
from pannier.core.messages import Message
from pannier.documents.intake import attach
from pannier.search.excerpts import Selection

ANSWER_TOKENS = 48
KEYS_PER_SECOND = 5
READ_PER_SECOND = 100  # characters, as SmolLM2-1.7B reads ahead on two cores


class Case(NamedTuple):
    question: str
    answer: set[str]
    evidence: str

    def reached(self, prompt: str) -> bool:
        wanted = set(pairwise(_words(self.evidence)))
        return len(wanted & set(pairwise(_words(prompt)))) >= 0.7 * len(wanted)

    def is_answered_by(self, text: str) -> bool:
        return 2 * len(self.answer & set(_words(text))) >= len(self.answer)


def _words(text: object) -> list[str]:
    return re.findall(r"\w+", str(text).lower())


def load(path: Path) -> tuple[list[str], list[Case]]:
    data = json.loads(path.read_text("utf-8"))
    turns = {turn["dia_id"]: turn for name in data if re.fullmatch(r"session_\d+", name) for turn in data[name]}
    cases = []
    for qa in data["qa"]:
        if qa["category"] != 5 and len(qa["evidence"]) == 1 and (turn := turns.get(qa["evidence"][0])):  # 5: no answer
            answer = set(_words(qa["answer"]))
            shared = {one: len(answer & set(_words(one))) for one in re.split(r"(?<=[.!?])\s+", turn["text"])}
            case = Case(qa["question"], answer, max(shared, key=shared.__getitem__))
            cases += [case] * case.is_answered_by(case.evidence)
    return [f"{turn['speaker']}: {' '.join(turn['text'].split())}" for turn in turns.values()], cases


def prepare(chat: rig.Chat, lines: list[str], form: str) -> None:
    if form == "chat":
        chat.replay(list(zip(lines[::2], lines[1::2], strict=False)))
        return
    chat_id = chat.conversation.chat_id
    file = attach(chat.store, chat_id, "talk.txt", "\n\n".join(lines).encode())
    question = chat.store.messages.add(Message(chat_id=chat_id, role="user", text="Keep this.", attachments=[file]))
    reply = chat.store.messages.add(Message(chat_id=chat_id, parent_id=question.id, role="assistant", text="I will."))
    chat.store.chats.move_head(chat_id, reply.id)


def type_ahead(chat: rig.Chat, text: str) -> None:
    """Offers the draft after each key, as the page does."""
    dialogue = chat.dialogue()
    for end in range(1, len(text) + 1):
        chat.engine.loop.call_soon_threadsafe(chat.engine.read_ahead.want, dialogue, text[:end])
        time.sleep(1 / KEYS_PER_SECOND)


def as_if_typed(chat: rig.Chat, text: str) -> Selection:
    """Returns what a slow server would have read by the time that the question is sent, without the wait."""
    dialogue, selection = chat.dialogue(), Selection(is_sent=False)
    for word, following in pairwise([*re.finditer(r"\S+\s*", text), None]):
        notes = chat.engine.run(draft_notes(dialogue, text[: word.end()], chat.engine.indexer, selection=selection))
        prompt = "\n\n".join(note.text for note in notes)
        keys = len(following[0]) if following else 1
        done = len(os.path.commonprefix([selection.read, prompt]))  # noqa: RUF071
        selection.read = prompt[: done + keys * READ_PER_SECOND // KEYS_PER_SECOND]
    return replace(selection, is_sent=True)


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.option("--as", "form", type=click.Choice(["chat", "file"]), default="chat")
@click.option("--model", default="", help="Without one, the server is scripted, and has no embedding model.")
@click.option("--every", default=1, help="Ask only every Nth question.")
@click.option("--wait", default=0, help="Seconds of idle time, for indexing, after a first question.")
@click.option("--typed", is_flag=True, help="Type each question. With no model, a slow one's reading is simulated.")
def main(data: Path, form: str, model: str, every: int, wait: int, typed: bool) -> None:
    lines, cases = load(data)
    rows = []
    with rig.fresh_engine(scripted=not model) as engine:
        chat = rig.Chat(engine, model or "plain")
        prepare(chat, lines, form)
        dialogue = chat.dialogue()
        if wait:
            chat.ask(cases[-1].question, 1)
            time.sleep(wait)
        for case in cases[::every]:
            chat.store.chats.move_head(dialogue.chat_id, dialogue.last_id or 0)
            if typed and model:
                chat.wait_until_idle()
                type_ahead(chat, case.question)
            elif typed:
                engine.read_ahead.selection = Mock(return_value=as_if_typed(chat, case.question))
            reply = chat.ask(case.question, ANSWER_TOKENS)
            notes = "\n".join(note.text for note in reply.notes)
            prompt = "\n".join([*(message["content"] for message in dialogue.prompt().messages), notes])
            seconds = (reply.usage and reply.usage.first_token_seconds) or 0
            rows.append((case.reached(prompt), case.is_answered_by(reply.text), len(notes) / 4, seconds))
            if model:
                print(rows[-1], case.question, repr(reply.text), flush=True)
    reached, answered, tokens, waits = zip(*rows, strict=True)
    print(f"{sum(reached)} of {len(rows)} reached the model, in a median of {statistics.median(tokens):.0f} tokens")
    if model:
        print(f"{sum(answered)} answered; median wait for the first token {statistics.median(waits):.2f} s")


if __name__ == "__main__":
    main()
