"""Times a 300-page PDF from bytes to ready for questions, against pypdf alone reading it.

python -m benchmarks.attachments [FILE.pdf]
"""

import io
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from pypdf import PdfReader

from pannier.core.messages import Chat
from pannier.core.settings import Settings
from pannier.documents.intake import attach
from pannier.documents.search import search
from pannier.store import Store
from tests.documents.samples import pdf, prose

PAGES, LINES, RUNS = 300, 50, 7
TARGET = 1.5


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def measure(data: bytes, store: Store) -> tuple[float, float, float]:
    """Returns the seconds that pypdf alone, attaching and a first search take."""
    chat_id = store.chats.add(Chat(settings=Settings())).id
    attached = []
    alone = seconds(lambda: [page.extract_text() for page in PdfReader(io.BytesIO(data)).pages])
    ready = seconds(lambda: attached.append(attach(store, chat_id, "book.pdf", data)))
    file = store.attachments.file(chat_id, attached[0].id)
    assert file
    return alone, ready, seconds(lambda: search(store, [file], "Which council keeps the copper ledger?", {}))


def main() -> None:
    # Plain pages are the quickest for pypdf, and so the hardest case for the ratio.
    data = Path(sys.argv[1]).read_bytes() if sys.argv[1:] else pdf([prose(LINES, seed) for seed in range(PAGES)])
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        runs = [measure(data, store) for _ in range(RUNS)]
        store.close()
    alone, ready, searching = map(statistics.median, zip(*runs, strict=True))
    ratio = statistics.median(ready / alone for alone, ready, _ in runs)
    print(f"{len(PdfReader(io.BytesIO(data)).pages)} pages, median of {RUNS} runs")
    print(f"pypdf alone          {alone:.2f} s")
    print(f"ready for questions  {ready:.2f} s")
    print(f"ratio                {ratio:.2f} (target: at most {TARGET})")
    print(f"one search           {searching * 1000:.0f} ms")
    sys.exit(ratio > TARGET)


if __name__ == "__main__":
    main()
