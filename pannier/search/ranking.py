"""Ranks texts by the rare words that they share with a question (BM25)."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from pannier.search.words import terms

SATURATION = 1.2  # BM25's k1: how soon a repeated word stops adding
LENGTH_PENALTY = 0.5  # BM25's b


def rarity(holders: int, total: int) -> float:
    """Returns the weight of a term that `holders` of `total` texts hold. It is always above 0."""
    return math.log(1 + (max(total - holders, 0) + 0.5) / (holders + 0.5))


def scores(question: str, texts: Iterable[str]) -> list[float]:
    """Returns a score for each text, 0 if it shares nothing. Repeat a part of a text to make it count more."""
    counts = [Counter(terms(text)) for text in texts]
    return bm25({term: rarity(sum(term in one for one in counts), len(counts)) for term in terms(question)}, counts)


def bm25(weights: Mapping[str, float], counts: Sequence[Counter[str]]) -> list[float]:
    """Scores texts, given as counts of their terms, where the weights may come from a larger collection."""
    usual = sum(one.total() for one in counts) / max(len(counts), 1) or 1
    found = []
    for one in counts:
        damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * one.total() / usual)
        shared = weights.keys() & one.keys()
        found.append(math.fsum(weights[term] * one[term] * (SATURATION + 1) / (one[term] + damping) for term in shared))
    return found
