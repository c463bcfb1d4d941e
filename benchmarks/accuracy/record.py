"""Records guided mode's decisions on a suite, each with its features and whether it was right, for `fit`.

    python -m benchmarks.accuracy.record SUITE... --model NAME

Every step gets a trial, and the chat then goes on with the right calls, so one mistake does not spoil the next turn.
"""

import argparse
import json
import os
import re
import tempfile
from pathlib import Path
from unittest.mock import patch

from benchmarks.accuracy import tasks
from pannier.calling.grounding import Candidate
from pannier.calling.step import Step
from pannier.calling.trials import Trials
from pannier.chat.conversation import Conversation
from pannier.chat.events import Asked
from pannier.core.messages import Call
from pannier.core.settings import Options, Settings
from pannier.engine import Engine

DECISIONS = Path(__file__).with_name("decisions")
REPLY_TOKENS = 40
SLACK = 2  # what would lose by less is tried too, as other weights might let it win


class Teacher:
    """Stands in for the choice among a step's trials."""

    def __init__(self):
        self.turn, self.steps = None, []

    def choose(self, trials):
        made = [call.model_dump() for call in trials.step.made]
        left = [one for one in self.turn["calls"] if not any(tasks.matches(call, one) for call in made)]
        written = trials.tried
        right = [
            one for one in written if not one.lacking and any(tasks.matches(one.call.model_dump(), w) for w in left)
        ]
        candidates = [
            {
                "call": [one.call.name, one.call.arguments],
                "lacking": bool(one.lacking),
                "right": any(one is other for other in right),
                "harmless": one.call.name in self.turn.get("may", ()),
                "features": rounded(trials.step.features(one, trials.odds)),
            }
            for one in written
        ]
        step = {"say": self.turn["say"], "kind": self.turn["kind"], "wanted": bool(left)}
        self.steps.append(step | {"wish": trials.proposer.wish, "candidates": candidates})
        if right or not left or len(made) >= len(self.turn["calls"]):
            return next(iter(right), None)
        tool = next(tool for tool in trials.proposer.tools if tool.name == left[0]["name"])
        arguments = dict.fromkeys(tool.parameters.get("required", []), self.turn["say"]) | left[0]["arguments"]
        return Candidate(Call(name=tool.name, arguments=self.spelled(arguments), origin="guided"), tool)

    def spelled(self, arguments):
        """A wanted value may be only the start of what was typed."""

        def whole(start):
            typed = re.search(rf"(?i:{re.escape(start)})[\w-]*( [A-Z]\w+)?", self.turn["say"])
            return typed[0] if typed else start

        return {name: whole(value[1:]) if str(value).startswith("~") else value for name, value in arguments.items()}


def rounded(features):
    return {name: round(float(value), 2) for name, value in features.items() if value}


def record(suite, model):
    teacher = Teacher()
    is_due, try_calls, hope, choose = Step.is_due, Trials.try_calls, Trials.hope, Trials.choose
    settings = Settings(model=model, system=tasks.SYSTEM, temperature=0, max_tokens=REPLY_TOKENS, tool_mode="guided")

    def taught(trials, is_required):
        return teacher.choose(trials) if teacher.turn else choose(trials, is_required=is_required)

    async def tried(trials):
        is_open = teacher.turn and len(trials.step.made) < len(teacher.turn["calls"])
        if is_open or is_due(trials.step, trials.odds + SLACK):
            await try_calls(trials)

    async def no_search(trials):
        return []

    with (
        tempfile.TemporaryDirectory() as home,
        patch.dict(os.environ, PANNIER_HOME=home),
        patch.object(Step, "is_due", lambda step, odds: True),
        patch.object(Trials, "search", no_search),
        patch.object(Trials, "hope", lambda trials, tool: hope(trials, tool) + SLACK),
        patch.object(Trials, "choose", taught),
        patch.object(Trials, "try_calls", tried),
        Engine(Options(plugins=suite)) as engine,
    ):
        for messages, judged in tasks.read_cases(suite):
            chat = Conversation.new(engine, engine.owner, settings)
            for text, teacher.turn in zip(messages, [None] * (len(messages) - len(judged)) + judged, strict=True):
                job = chat.send(text, settings)
                for asked in (event for event in job.events() if isinstance(event, Asked)):
                    job.answer(asked.id, "once")
                problem = teacher.turn and tasks.fault(
                    teacher.turn, job.reply.text, [c.model_dump() for c in job.reply.calls]
                )
                print(
                    "FAIL" if problem else "ok  ",
                    repr(text[:50]),
                    problem or "",
                    repr(job.reply.error or job.reply.text),
                    flush=True,
                )
    DECISIONS.mkdir(exist_ok=True)
    lines = (json.dumps(step, ensure_ascii=False) + "\n" for step in teacher.steps)
    (DECISIONS / f"{model}.{suite.name}.jsonl").write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="+")
    parser.add_argument("--model", required=True)
    args = parser.parse_args()
    for name in args.suites:
        record(tasks.SUITES / name, args.model)
