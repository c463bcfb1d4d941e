"""Counts how often a real model tells a request about a whole file from any other message.

python -m benchmarks.attachment_scope MODEL

The messages are model-written and model-labelled. Each turn is stopped as soon as the choice is made.
"""

import os
import sys
import tempfile

from pannier.attachments.intake import attach
from pannier.chat.conversation import Conversation
from pannier.chat.events import Working
from pannier.engine import Engine
from pannier.settings import Options, Settings
from tests.attachments.samples import text_file
from tests.support.app import until

WHOLE = [
    "What am I looking at here?",
    "Walk me through the main ideas",
    "Summarise it for my manager",
    "Gib mir einen Überblick",
    "Explique-moi ce fichier en bref",
    "Sobre o que é este documento?",
    "O czym jest ten plik?",
    "Опиши этот файл в двух словах",
    "这份文档的主要内容是什么？",
    "Apa isi dokumen ini?",
]
OTHER = [
    "Who pays for travel?",
    "Does it mention insurance?",
    "Summarize the part about holidays",
    "Wie viele Urlaubstage gibt es?",
    "¿Dónde está la oficina?",
    "Quel est le délai de livraison ?",
    "Кто утвердил бюджет?",
    "担当者は誰ですか？",
    "Perfect, that helps a lot",
    "Write a limerick about cats",
]
FILE = text_file(2000, {900: "Holidays: staff get 25 days, and the rules ask for two weeks' notice."})


def reads_whole(engine: Engine, settings: Settings, message: str) -> bool:
    conversation = Conversation.new(engine, engine.owner, settings)
    job = conversation.send(message, settings, [attach(engine.owner.store, conversation.chat_id, "a.txt", FILE)])

    def is_reading() -> bool:
        return any(isinstance(event, Working) and event.text.startswith("Reading a.txt") for event in job.since(0, 0))

    until(lambda: is_reading() or job.reply.notes or job.reply.error, 300)
    job.stop()
    if error := job.wait().error:
        sys.exit(error)
    return is_reading()


def main() -> None:
    settings = Settings(model=sys.argv[1], system="You are a helpful assistant.")
    with tempfile.TemporaryDirectory() as home:
        os.environ["PANNIER_HOME"] = home
        with Engine(Options(no_tools=True)) as engine:
            for title, messages, expected in (("Whole file", WHOLE, True), ("Other", OTHER, False)):
                wrong = [message for message in messages if reads_whole(engine, settings, message) != expected]
                print(f"{title}: {len(messages) - len(wrong)} of {len(messages)} right. Wrong: {wrong}", flush=True)


if __name__ == "__main__":
    main()
