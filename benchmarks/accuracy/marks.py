"""Counts both kinds of error in the marks on an answer's figures.

    python -m benchmarks.accuracy.marks SUITE... --model NAME

Each figure that is marked unsupported is printed with its turn, to be judged by reading. Then each traced number gets
one digit changed, as a model that slips would write it; those that still count as traced are misses.
"""

import argparse
import random
import re

from benchmarks.accuracy import tasks
from pannier.calling.figures import sources_of, trace
from pannier.core.messages import Call, Message, Round


def turns_of(suite, model):
    """Yields each turn with calls, and the sources that its answer had."""
    for messages, _ in tasks.read_cases(suite):
        turns = []
        for text, (answer, calls) in zip(messages, tasks.ask_pannier(suite, model, messages), strict=True):
            rounds = [Round(calls=[Call(name=call["name"], result=call["result"]) for call in calls])]
            reply = Message(chat_id="", role="assistant", text=answer, rounds=rounds)
            turns.append((Message(chat_id="", role="user", text=text), reply))
            if calls:
                yield reply, sources_of(turns, [])


def is_missed(reply, sources, figure, chance):
    digit = chance.choice([at for at in range(figure.start, figure.end) if reply.text[at].isdigit()])
    other = chance.choice([one for one in "123456789" if one != reply.text[digit]])
    slipped = reply.model_copy(update={"text": reply.text[:digit] + other + reply.text[digit + 1 :]})
    return not any(one.start <= digit < one.end and not one.source for one in trace(slipped, sources))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="+")
    parser.add_argument("--model", required=True)
    args, chance, marked, misses = parser.parse_args(), random.Random(0), 0, []
    for reply, sources in (turn for name in args.suites for turn in turns_of(tasks.SUITES / name, args.model)):
        for figure in trace(reply, sources):
            text = reply.text[figure.start : figure.end]
            if not figure.source:
                marked += 1
                print(f"{text} in {reply.text!r}, from {[call.result for call in reply.calls]}")
            elif re.search(r"\d", text):
                misses.append(is_missed(reply, sources, figure, chance))
    print(f"{marked} marked unsupported; {len(misses)} traced, of which {sum(misses)} stay traced with a digit changed")
