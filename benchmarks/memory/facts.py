"""Twenty facts in a 200-turn chat, asked for in other words: how many reach the prompt, and how many are answered."""

import json
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks.memory import rig
from benchmarks.memory.script import Fact, Turns, load_facts, planted
from pannier.chat import upkeep
from pannier.memory import recall
from pannier.memory.policy import Policy
from pannier.prompts.tokens import estimate

ANSWER_TOKENS = 32
# The plain summary folds as seldom as the window allows, since every fold is a chance to lose a fact.
PLAIN_FOLD_TOKENS = 1200

Outcomes = Iterator[tuple[str, str]]  # the prompt and the answer, for each fact


def with_pannier(model: str, turns: Turns, facts: list[Fact], tools: bool) -> Outcomes:
    with rig.fresh_engine(scripted=not model, tools=tools) as engine:
        chat = rig.Chat(engine, model or "plain")
        chat.replay(turns)
        if model and upkeep.preview(chat.dialogue().memory, Policy()).folded:
            print(engine.run(upkeep.compact_now(chat.dialogue())).summary)
        dialogue, beside = chat.dialogue(), 0
        for fact in facts:
            # Each question is a branch from the same place, so all share one cached prefix and none helps another.
            chat.store.chats.move_head(dialogue.chat_id, dialogue.last_id or 0)
            reply = chat.ask(fact.asked, ANSWER_TOKENS)
            notes = [note.text for note in reply.notes]
            beside += fact.told in "\n".join(notes)
            yield "\n".join([*(message["content"] for message in dialogue.prompt().messages), *notes]), reply.text
        print(f"Recalled beside the question: {beside}; prompt before it: {dialogue.prompt().tokens} tokens")


def with_plain_summary(model: str, turns: Turns, facts: list[Fact], saved: Path | None) -> Outcomes:
    summaries = json.loads(saved.read_text()) if saved and saved.exists() else {}
    summary, recent = "", []
    for number, turn in enumerate(turns, 1):
        recent += rig.wire([turn])
        if number == len(turns) or sum(estimate(one["content"]) + 5 for one in recent) > PLAIN_FOLD_TOKENS:
            older, recent = recent[: -rig.PLAIN_KEPT_MESSAGES], recent[-rig.PLAIN_KEPT_MESSAGES :]
            summary = summaries[str(number)] = summaries.get(str(number)) or rig.plain_summary(model, summary, older)
            if saved:
                saved.write_text(json.dumps(summaries))
    print(summary)
    return _asked(model, rig.opening(summary) + recent, facts)


def with_truncation(model: str, turns: Turns, facts: list[Fact]) -> Outcomes:
    """Cuts once, where Ollama cuts when it also has to hold an answer, so that the questions share a prefix."""
    history, longest = rig.wire(turns), [{"role": "user", "content": "word " * (ANSWER_TOKENS + 20)}]
    kept = rig.post(model, rig.opening() + history + longest, 1, _debug_render_only=True).text
    start = len(history)
    while start and (place := kept.rfind(history[start - 1]["content"])) >= 0:
        start, kept = start - 1, kept[:place]
    return _asked(model, rig.opening() + history[start:], facts)


def _asked(model: str, messages: rig.Wire, facts: list[Fact]) -> Outcomes:
    for fact in facts:
        answer = rig.post(model, [*messages, {"role": "user", "content": fact.asked}], ANSWER_TOKENS)
        yield "\n".join(message["content"] for message in messages), answer.text


@click.command(help=__doc__)
@click.argument("memory", type=click.Choice(["pannier", "plain", "truncation"]))
@click.option("--model", default="", help="Without one, Pannier runs on a scripted server and nothing is answered.")
@click.option("--facts", "name", type=click.Choice(["a", "b"]), default="a")
@click.option("--sentences", default=1, help="The length of each reply in the small talk.")
@click.option("--no-related", is_flag=True, help="Recall without the list of related words.")
@click.option("--tools", is_flag=True, help="Offer the shipped tools, which take part of the window.")
@click.option("--saved", type=Path, help="Keeps the plain summaries in this file, so that a run can be resumed.")
def main(memory: str, model: str, name: str, sentences: int, no_related: bool, tools: bool, saved: Path | None) -> None:
    if no_related:
        recall.RELATED_WEIGHT = 0
    facts = load_facts(name)
    turns = planted(facts, sentences=sentences)
    if memory == "plain":
        outcomes = with_plain_summary(model, turns, facts, saved)
    elif memory == "truncation":
        outcomes = with_truncation(model, turns, facts)
    else:
        outcomes = with_pannier(model, turns, facts, tools)
    reached = answered = 0
    for fact, (prompt, answer) in zip(facts, outcomes, strict=True):
        reached, answered = reached + fact.is_in(prompt), answered + fact.is_in(answer)
        print(f"{fact.is_in(prompt):d} {fact.is_in(answer):d} {fact.asked} {answer!r}", flush=True)
    print(f"{memory}: {reached} of {len(facts)} reached the prompt" + f", {answered} answered" * bool(model))


if __name__ == "__main__":
    main()
