"""The time to read, check and search a library of generated documents. It needs no model."""

import random
import statistics
import string
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from pathlib import Path

import click

from pannier.documents.library import Library

VOCABULARY, DIMENSIONS = 30_000, 768


def milliseconds(work: Callable[[], object]) -> float:
    started = time.thread_time()
    work()
    return (time.thread_time() - started) * 1000


@click.command(help=__doc__)
@click.option("--documents", default=2000)
@click.option("--sentences", default=80, help="Of twelve words, in each document.")
def main(documents: int, sentences: int) -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 9))) for _ in range(VOCABULARY)]
    zipf = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))

    def sentence() -> str:
        return " ".join(chance.choices(words, cum_weights=zipf, k=12)).capitalize() + ".\n"

    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
        for number in range(documents):
            Path(folder, f"{number}.txt").write_text("".join(sentence() for _ in range(sentences)))
        library = Library(Path(folder), Path(home))
        reading = sum(milliseconds(partial(library.add, *new)) for new in library.scan().items())
        print(f"Reading {documents:,} documents, {library.index.total:,} passages: {reading / 1000:.1f} s")
        print(f"Looking for changes: {milliseconds(library.scan):.0f} ms")
        vectors = [[chance.gauss(0, 1) for _ in range(DIMENSIONS)] for _ in range(50)]
        library.index.keep_vectors("any", ((one, chance.choice(vectors)) for one in library.index.unembedded("any")))

        def search(question: str, by_meaning: bool) -> None:
            stored = library.index.vectors("any") if by_meaning else None
            library.search(question, stored.nearest(vectors[0], 40) if stored else {})

        for name, by_meaning in (("words", False), ("words and meaning", True)):
            times = [milliseconds(partial(search, sentence(), by_meaning)) for _ in range(20)]
            print(f"A search by {name}: median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms")


if __name__ == "__main__":
    main()
