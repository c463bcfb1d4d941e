"""Counts how often a real model tells a request about a whole file from any other message.

python -m benchmarks.attachment_scope MODEL

The messages are model-written and model-labelled. Each turn ends as soon as the choice is made.
"""

import os
import sys
import tempfile
from unittest.mock import patch

from pannier.chat.conversation import Conversation
from pannier.core.errors import PannierError
from pannier.core.settings import Options, Settings
from pannier.documents.intake import attach
from pannier.engine import Engine
from tests.documents.samples import text_file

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
    attached = attach(engine.owner.store, conversation.chat_id, "a.txt", FILE)
    # Stop would come too late: a server reads a prompt to its end once it has begun.
    with (
        patch("pannier.documents.summary.Summarizer.cover", side_effect=PannierError("whole")),
        patch("pannier.documents.notes.Briefing._parts", side_effect=PannierError("part")),
    ):
        ending = conversation.send(message, settings, [attached]).wait().error
    if ending not in ("whole", "part"):
        sys.exit(ending)
    return ending == "whole"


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
