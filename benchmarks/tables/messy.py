"""Writes a suite of 20 questions on a table as an office exports it, for benchmarks/accuracy/tasks.py.

    python -m benchmarks.tables.messy FOLDER

The table has title rows, semicolons, a Windows code page, decimal commas, euro signs, dotted dates, uneven letter case,
gaps and a total. The questions are model-written; each answer is computed here from the clean rows.
"""

import json
import random
import sys
from collections import Counter
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

WORKSHOPS = ["Köln", "Leipzig", "München", "Rostock"]
VEHICLES = ["Van", "Truck", "Forklift", "E-Bike"]
MECHANICS = ["Anja Roth", "Bilal Demir", "Clara Voss", "Dario Conti", "Eva Lindt"]
NO = r"\bno\b|\bnot\b|n't|unable|cannot"


class Job(NamedTuple):
    code: str
    day: date
    workshop: str
    vehicle: str
    mechanic: str
    hours: float | None
    cost: float
    warranty: str


def make_jobs():
    chance = random.Random(7)
    return [
        Job(
            f"R-{4000 + number}",
            date(2024, 7, 1) + timedelta(chance.randrange(540)),
            chance.choice(WORKSHOPS),
            chance.choice(VEHICLES),
            chance.choice(MECHANICS),
            None if chance.random() < 0.04 else chance.randrange(1, 30) / 2,
            round(chance.lognormvariate(6.2, 0.8), 2),
            chance.choice(["yes", "no", "no"]),
        )
        for number in range(420)
    ]


def as_exported(jobs):
    def euros(amount):
        return f"{amount:,.2f} €".translate(str.maketrans(",.", ".,"))

    lines = ["Fleet repairs;Nordwind GmbH;;;;;;", "Exported;05.01.2026;;;;;;", ";;;;;;;"]
    lines.append("Job No.;Finished on;Workshop;Vehicle Type;Mechanic ;Hours;Cost (EUR);Under warranty?")
    for at, job in enumerate(jobs):
        workshop = job.workshop.upper() if at % 17 == 3 else job.workshop + " " * (at % 11 == 0)
        hours = "n/a" if job.hours is None else f"{job.hours:g}".replace(".", ",")
        cells = job.code, f"{job.day:%d.%m.%Y}", workshop, job.vehicle, job.mechanic, hours, euros(job.cost)
        lines += [";".join([*cells, job.warranty])] + [";;;;;;;"] * (at == 200)
    lines.append(f"Total;;;;;;{euros(sum(job.cost for job in jobs))};")
    return "\r\n".join(lines).encode("cp1252")


def figure(value):
    """Returns a pattern for a number, cut or rounded to a whole, with any mark between thousands."""
    wholes = "|".join(sorted({f"{whole:,}".replace(",", "[,. ]?") for whole in (int(value), round(value))}))
    return rf"(?<![\d.,])({wholes})(?![,.]\d{{3}}(?!\d)|\d)"


def make_chats(jobs):
    def count(test):
        return figure(sum(map(test, jobs)))

    def cost(test):
        return figure(sum(job.cost for job in jobs if test(job)))

    dearest = sorted(jobs, key=lambda job: -job.cost)
    busiest = Counter(job.mechanic for job in jobs).most_common(1)[0][0]
    cheapest = min(WORKSHOPS, key=lambda name: sum(job.cost for job in jobs if job.workshop == name))
    vans = [job.cost for job in jobs if job.vehicle == "Van"]
    first = [
        ("total", "How much did we spend on repairs altogether?", cost(lambda job: True)),
        ("count", "How many jobs were done in Leipzig?", count(lambda job: job.workshop == "Leipzig")),
        ("follow-up", "What did they cost?", cost(lambda job: job.workshop == "Leipzig")),
        ("top", "Which job was the most expensive?", dearest[0].code),
        ("group", "Which mechanic did the most jobs?", busiest),
        ("row", "Who worked on R-4123?", jobs[123].mechanic),
        ("average", "what's the mean cost of a van repair", figure(sum(vans) / len(vans))),
        ("date", "How many jobs were finished in 2024?", count(lambda job: job.day.year == 2024)),
        ("absent", "What is the average mileage of the trucks?", NO),
        ("chat", "Great. Suggest a subject line for an email about the repairs.", "repair"),
    ]
    by_vehicle = [cost(lambda job, kind=kind: job.vehicle == kind) for kind in VEHICLES]
    second = [
        ("count", "Number of repairs under warranty?", count(lambda job: job.warranty == "yes")),
        ("count", "How many took more than 10 hours?", count(lambda job: (job.hours or 0) > 10)),
        ("group", "Break the cost down by type of vehicle.", *by_vehicle),
        ("total", "How many hours did Clara put in?", figure(sum(j.hours or 0 for j in jobs if "Clara" in j.mechanic))),
        ("date", "Total cost in February 2025?", cost(lambda job: f"{job.day:%Y-%m}" == "2025-02")),
        ("follow-up", "And the month after?", cost(lambda job: f"{job.day:%Y-%m}" == "2025-03")),
        ("two filters", "How many forklifts did Rostock fix?", count(lambda job: job[2:4] == ("Rostock", "Forklift"))),
        ("other language", "¿Cuántos trabajos hizo Eva Lindt?", count(lambda job: job.mechanic == "Eva Lindt")),
        ("group", "Which workshop has the lowest total cost?", cheapest),
        ("absent", "Which supplier delivered the most parts?", NO),
    ]
    return first, second


def write_suite(name, data, chats):
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(data)
    with (folder / "cases.jsonl").open("w", encoding="utf-8") as cases:
        for chat in chats:
            turns = [
                {"kind": kind, "say": say, "calls": [], "may": ["*"], "reply": reply} for kind, say, *reply in chat
            ]
            print(json.dumps({"turns": turns}), file=cases)


if __name__ == "__main__":
    jobs = make_jobs()
    write_suite("Fleet repairs 2025.csv", as_exported(jobs), make_chats(jobs))
