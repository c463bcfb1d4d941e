"""Chooses which of the sentences that a search found are sent, and in which order."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, takewhile

from pannier.search.finder import Hit

BEGUN_CHARACTERS = 40  # of an excerpt, from which the server counts as reading it


def excerpts(hits: Iterable[Hit], count: Callable[[str], int], budget: int, overhead: int) -> list[Hit]:
    """Takes the best hits while their tokens fit, and joins neighbours. Returns them in reading order.

    Args:
        overhead: The tokens around each excerpt.
    """
    taken: dict[tuple[str, int], Hit] = {}
    seen: set[tuple[str, str]] = set()
    for hit in hits:
        beside = [taken.get((hit.source, hit.place + step)) for step in (-1, 1)]
        joins = sum(one is not None and one.passage.header == hit.passage.header for one in beside)
        size = count(hit.passage.text) + overhead * (1 - joins)
        if size <= budget and (hit.source, hit.passage.text.strip()) not in seen:
            taken[hit.source, hit.place], budget = hit, budget - size
            seen.add((hit.source, hit.passage.text.strip()))
    joined: list[Hit] = []
    for _, hit in sorted(taken.items()):
        if joined and _goes_on(joined[-1], hit):
            before = joined.pop()
            passage = before.passage._replace(last=hit.passage.last, text=before.passage.text + hit.passage.text)
            hit = hit._replace(passage=passage, score=max(before.score, hit.score))
        joined.append(hit)
    return joined


def _goes_on(hit: Hit, following: Hit) -> bool:
    is_next = (hit.source, hit.place + 1) == (following.source, following.place)
    return is_next and hit.passage.header == following.passage.header


@dataclass
class Selection:
    """The excerpts for one question, chosen again and again while it is typed.

    Each word changes the best matches, and the server can keep only the start of a prompt. So what it has read stays
    where it is, and new matches go after it.
    """

    chosen: list[Hit] = field(default_factory=list)
    read: str = ""  # the prompt, as far as the server has read it
    quick_tokens: int = 0  # how many it reads with no wait worth saving
    is_sent: bool = True

    def choose(
        self, hits: Sequence[Hit], count: Callable[[str], int], budget: int, overhead: int, least: int
    ) -> list[Hit]:
        """Returns excerpts in the prompt's order. The best `least` tokens of the hits are always among them."""

        def size(some: Iterable[Hit]) -> int:
            return sum(count(one.passage.text) + overhead for one in some)

        sources = {hit.source for hit in hits}
        own = (one for one in self.chosen if one.source in sources)
        kept = list(takewhile(lambda one: one.passage.text.strip()[:BEGUN_CHARACTERS] in self.read, own))
        # The less was read ahead, the more is needed now. A pasted question gets its whole budget.
        least = max(least, self.quick_tokens, (budget - 3 * size(kept)) * self.is_sent)
        totals = accumulate(size([hit]) for hit in hits)
        best = hits[: max(len(list(takewhile(least.__ge__, totals))), 1)]
        if least >= budget or len(best) == len(hits):
            kept = excerpts(hits, count, budget, overhead)
        else:
            while kept and (missing := _lacking(best, kept)):
                if size(kept + missing) <= budget and len(_lacking(hits, kept[-1:])) < len(hits):
                    break
                kept.pop()  # it is in the way, or matched only the first words
            kept += excerpts(_lacking(best, kept), count, budget - size(kept), overhead)
            if not self.is_sent:
                more = excerpts(_lacking(hits, kept), count, budget - size(kept), overhead)
                kept += sorted(more, key=lambda one: -one.score)
        self.chosen = [*(one for one in self.chosen if one.source not in sources), *kept]
        return kept


def _lacking(hits: Iterable[Hit], chosen: Sequence[Hit]) -> list[Hit]:
    return [
        hit
        for hit in hits
        if not any(one.source == hit.source and hit.passage.text in one.passage.text for one in chosen)
    ]
