"""Ranks texts by the rare words that they share with a question, or by their meaning."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from pannier.search.words import terms

SATURATION = 1.2  # BM25's k1: how soon a repeated word stops adding
LENGTH_PENALTY = 0.5  # BM25's b


def rarity(holders: int, total: int) -> float:
    """Returns the weight of a term that `holders` of `total` texts hold. It is always above 0."""
    return math.log(1 + (max(total - holders, 0) + 0.5) / (holders + 0.5))


def scores(question: str, texts: Iterable[str]) -> list[float]:
    """Returns each text's BM25 score, 0 if it shares nothing. Repeat a part of a text to make it count more."""
    counts = [Counter(terms(text)) for text in texts]
    weights = {term: rarity(sum(term in one for one in counts), len(counts)) for term in terms(question)}
    usual = sum(one.total() for one in counts) / max(len(counts), 1) or 1
    found = []
    for one in counts:
        damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * one.total() / usual)
        shared = weights.keys() & one.keys()
        found.append(math.fsum(weights[term] * one[term] * (SATURATION + 1) / (one[term] + damping) for term in shared))
    return found


def vector_bytes(vector: Sequence[float]) -> bytes:
    """Keeps an embedding's direction in a byte for each dimension, a quarter of the room that floats take."""
    import numpy as np

    values = np.array(vector)
    return bytes((values * 127 / (abs(values).max() or 1)).round().astype(np.int8))


class Vectors:
    """The embeddings of many texts, as `vector_bytes` gives them."""

    def __init__(self, ids: Sequence[int], data: bytes) -> None:
        import numpy as np

        self._ids, self._rows = ids, np.frombuffer(data, np.int8).reshape(len(ids), -1)
        self._lengths = np.sqrt(np.einsum("ij,ij->i", self._rows, self._rows, dtype=np.int32)).clip(1)

    def nearest(self, vector: Sequence[float], count: int) -> dict[int, float]:
        """Returns the closest texts, best first, each with its closeness: 0 for the median text, 1 for the same.

        Plain cosines would not do, since unrelated texts have 0.1 in one model and 0.6 in another.
        """
        import numpy as np

        asked = np.frombuffer(vector_bytes(vector), np.int8)
        cosines = np.einsum("ij,j->i", self._rows, asked, dtype=np.int32) / self._lengths / (math.hypot(*asked) or 1)
        usual = min(float(np.median(cosines)), 0.99)
        return {self._ids[at]: float(cosines[at] - usual) / (1 - usual) for at in np.argsort(-cosines)[:count]}
