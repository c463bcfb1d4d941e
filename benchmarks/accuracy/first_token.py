"""Times the first token of warm turns that need no tool: Pannier with the shipped plugins, and raw Ollama with none.

    python -m benchmarks.accuracy.first_token --model NAME

Each side holds one chat, so that all but the newest message is cached. No draft is read ahead.
"""

import argparse
import os
import statistics
import tempfile
import time

import ollama

from pannier.chat.conversation import Conversation
from pannier.core.settings import Settings
from pannier.engine import Engine

SYSTEM = "You are a helpful assistant. Be clear and brief."
REPLY_TOKENS = 40
WARM_UP = "Hello!"
QUESTIONS = [
    "Why is the sky blue? One sentence.",
    "Write a haiku about autumn.",
    "Who composed The Magic Flute?",
    "Give me a synonym for quick.",
    "Write a Python one-liner that sorts a list.",
    "What is the difference between a stack and a queue?",
    "Translate good night into Spanish.",
    "Thanks, that was useful.",
]


def pannier_times(model):
    settings = Settings(model=model, system=SYSTEM, temperature=0, max_tokens=REPLY_TOKENS)
    with tempfile.TemporaryDirectory() as home:
        os.environ["PANNIER_HOME"] = home
        with Engine() as engine:
            conversation = Conversation.new(engine, engine.owner, settings)
            replies = [conversation.send(text, settings).wait() for text in [WARM_UP, *QUESTIONS]]
    return [reply.usage.first_token_seconds for reply in replies[1:]], replies[0].settings.context


def raw_times(model, context):
    messages, times = [{"role": "system", "content": SYSTEM}], []
    options = {"temperature": 0, "num_predict": REPLY_TOKENS, "num_ctx": context}
    for text in [WARM_UP, *QUESTIONS]:
        messages.append({"role": "user", "content": text})
        started = time.perf_counter()
        stream = ollama.chat(model, messages, stream=True, options=options)
        chunks = [next(stream)]
        times.append(time.perf_counter() - started)
        messages.append({"role": "assistant", "content": "".join(one.message.content for one in [*chunks, *stream])})
    return times[1:]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", required=True)
    model = parser.parse_args().model
    ours, context = pannier_times(model)
    raw = raw_times(model, context)
    for row in zip(ours, raw, QUESTIONS, strict=True):
        print("{:5.2f} s against {:5.2f} s  {}".format(*row))
    print(f"median {statistics.median(ours):.2f} s against {statistics.median(raw):.2f} s raw")
