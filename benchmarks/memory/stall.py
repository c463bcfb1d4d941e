"""The wait for the first token after a compaction. Each case starts with the chat in the server's cache."""

import time

import click

from benchmarks.memory import rig
from benchmarks.memory.script import Turns, load_facts, planted
from pannier.memory.policy import Budget, Policy

FACTS = load_facts("a")[:4]
SCRIPT = planted(FACTS, 40, sentences=8)
# It asks for a compacted fact, so the wait includes reading what is recalled.
QUESTION = FACTS[0].asked


def filled(chat: rig.Chat, *, to_the_limit: bool) -> Turns:
    """Adds turns until compaction is due or, with `to_the_limit`, until the next question cannot fit."""

    def is_full() -> bool:
        budget = Budget.of(chat.dialogue().memory, Policy())
        return budget.used >= (budget.free if to_the_limit else budget.trigger)

    for count, turn in enumerate(SCRIPT, 1):
        chat.add([turn])
        if is_full():
            cache(chat)
            if is_full():  # also by the server's own count
                return SCRIPT[:count]
    raise SystemExit("The script is too short to fill the window.")


def cache(chat: rig.Chat) -> None:
    dialogue = chat.dialogue()
    chat.engine.run(dialogue.send(dialogue.prompt([{"role": "user", "content": "Hi"}]), "cache", None, max_tokens=1))


def with_pannier(model: str, *, idle: bool) -> tuple[Turns, float]:
    with rig.fresh_engine() as engine:
        chat = rig.Chat(engine, model)
        turns = filled(chat, to_the_limit=not idle)
        if idle:
            started = time.monotonic()
            chat.wait_until_idle()
            print(f"The idle work took {time.monotonic() - started:.1f} s")
        usage = chat.ask(QUESTION, 4).usage
        done = chat.dialogue().past.compaction
        if not (done.summary and usage and usage.first_token_seconds):
            raise SystemExit("There was no summary, so there is nothing to compare.")
        print(f"{done.count} messages: {done.tokens_before} to {done.tokens_after} tokens, in {done.seconds:.1f} s")
        return turns, usage.first_token_seconds


def with_plain_summary(model: str, turns: Turns) -> float:
    messages, started = rig.wire(turns), time.monotonic()
    summary = rig.plain_summary(model, "", messages[: -rig.PLAIN_KEPT_MESSAGES])
    summarising = time.monotonic() - started
    prompt = [*rig.opening(summary), *messages[-rig.PLAIN_KEPT_MESSAGES :], {"role": "user", "content": QUESTION}]
    return summarising + rig.post(model, prompt, 1).first_token_seconds


@click.command(help=__doc__)
@click.option("--model", required=True)
def main(model: str) -> None:
    turns, after_idle = with_pannier(model, idle=True)
    print(f"Pannier, after idle time: {after_idle:.2f} s")
    _, at_once = with_pannier(model, idle=False)
    print(f"Pannier, with no idle time: {at_once:.2f} s")
    # It gets the shorter of the two chats, which is in its favour.
    plain = with_plain_summary(model, turns)
    print(f"Plain summary: {plain:.2f} s ({plain / after_idle:.1f} and {plain / at_once:.2f} times as long)")


if __name__ == "__main__":
    main()
