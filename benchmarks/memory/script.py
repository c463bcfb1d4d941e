"""The chats that the benchmarks replay. The facts and the small talk are model-written."""

import csv
import random
import re
from pathlib import Path
from typing import NamedTuple

Turns = list[tuple[str, str]]

TOPICS = """
    bread, tides, chess, compost, jazz, volcanoes, knitting, sleep, maps, bees, pottery, rain, trains, comets,
    tea, bridges, origami, owls, cameras, deserts, soup, sailing, poetry, magnets, forests, clocks, cheese, kites,
    caves, budgets, databases, hotels, running, passwords, gardens, flights, meetings, languages, cars, music"""
# Some of it is personal, or holds numbers and names, so that it competes with the facts.
QUESTIONS = (
    "Tell me about {topic}.",
    "Any tip on {topic}?",
    "Why do people like {topic}?",
    "I read about {topic} today.",
    "Is a book on {topic} worth it?",
    "I spent {number} minutes on {topic}.",
    "{name} keeps talking about {topic}.",
    "What is odd about {topic}?",
)
ANSWERS = (
    "There is much to learn about {topic}.",
    "Start small, and take notes.",
    "Try {number} minutes a day.",
    "A library will have a good guide.",
    "Many find {topic} relaxing.",
    "Ask someone like {name} to show you.",
    "It rewards patience.",
)
NAMES = ("Alex", "Noor", "Kenji", "Marta", "Sam", "Olu")


class Fact(NamedTuple):
    told: str
    asked: str
    answer: str

    def is_in(self, text: str) -> bool:
        wanted = " ?".join(map(re.escape, self.answer.replace(",", "")))  # "flower pot" is "flowerpot"
        return bool(re.search(rf"(?<!\d){wanted}(?!\d)", text.replace(",", ""), re.I))


def load_facts(name: str) -> list[Fact]:
    with Path(__file__).with_name("facts.tsv").open(encoding="utf-8") as file:
        return [Fact(*row[1:]) for row in csv.reader(file, delimiter="\t") if row[0] == name]


def small_talk(turns: int, sentences: int = 1, seed: int = 0) -> Turns:
    """`sentences` is the length of each reply."""
    chance, topics = random.Random(seed), [topic.strip() for topic in TOPICS.split(",")]
    made = []
    for _ in range(turns):
        # No fact has one of these numbers for its answer.
        words = {"topic": chance.choice(topics), "number": chance.randrange(5, 95, 5), "name": chance.choice(NAMES)}
        answer = " ".join(chance.choices(ANSWERS, k=sentences))
        made.append((chance.choice(QUESTIONS).format(**words), answer.format(**words)))
    return made


def planted(facts: list[Fact], turns: int = 200, sentences: int = 1) -> Turns:
    """Returns small talk with the facts spread evenly through it. No reply repeats a fact."""
    chat = small_talk(turns, sentences)
    for place, fact in enumerate(facts):
        chat[place * turns // len(facts)] = (fact.told, "Noted.")
    return chat
