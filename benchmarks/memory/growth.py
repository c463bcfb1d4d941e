"""The time to build a prompt, recall included, as a chat grows. It needs no model."""

import statistics

from benchmarks.memory import rig
from benchmarks.memory.library import milliseconds
from benchmarks.memory.script import load_facts, planted
from pannier.memory.meter import window_use
from pannier.memory.recall import MAX_TOKENS, recall

ROUNDS = 10


def measure(messages: int) -> tuple[float, float]:
    """Returns the median for the prompt alone, and with recall, over a whole cycle from one compaction to the next."""
    facts = load_facts("a")
    turns = planted(facts, messages // 2, sentences=6)
    with rig.fresh_engine(scripted=True) as engine:
        chat = rig.Chat(engine, "")
        chat.replay(turns[:-ROUNDS])
        alone, whole = [], []
        for turn in turns[-ROUNDS:]:
            chat.replay([turn])
            dialogue = chat.dialogue()
            for fact in facts:
                alone.append(milliseconds(lambda: dialogue.at(dialogue.last_id).prompt()))  # noqa: B023
                whole.append(alone[-1] + milliseconds(lambda: recall(dialogue.memory, fact.asked, MAX_TOKENS, {})))  # noqa: B023
        return statistics.median(alone), statistics.median(whole)


def measure_import(messages: int) -> None:
    with rig.fresh_engine(scripted=True) as engine:
        chat = rig.Chat(engine, "")
        chat.add(planted(load_facts("a"), messages // 2, sentences=6))
        memory = chat.dialogue().memory
        meter = statistics.median(milliseconds(lambda: window_use(memory.at(memory.last_id))) for _ in range(20))
        usage = chat.ask("Hello", 10).usage
        first = usage and usage.first_token_seconds
        print(f"{messages:,} messages never compacted: meter {meter:.1f} ms, first answer after {first:.2f} s")


if __name__ == "__main__":
    short, long = measure(100), measure(10_000)
    for name, few, many in zip(("Prompt", "Prompt and recall"), short, long, strict=True):
        print(f"{name}: {few:.2f} ms at 100 messages, {many:.2f} ms at 10,000 ({many / few:.2f} times)")
    measure_import(2000)
