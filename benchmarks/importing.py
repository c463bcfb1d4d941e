"""Times the import of a ChatGPT export of 5,000 chats: python -m benchmarks.importing [CHATS]

Each chat has six turns and one retry. The texts are paragraphs of Python's own documentation.
"""

import io
import json
import random
import sys
import tempfile
import time
import zipfile
from contextlib import closing
from pathlib import Path
from pydoc_data.topics import topics

from pannier.export.importing import import_file
from pannier.store import Store
from pannier.store.user import OWNER_ID, User

TURNS = 6
PROSE = " ".join(" ".join(topics.values()).split())


def conversation(number: int, chance: random.Random) -> dict[str, object]:
    start, mapping = 1_700_000_000 + number * 3600, {}
    for at in range(2 * TURNS + 1):
        parent = min(at - 1, 2 * TURNS - 2)  # the last is a second reply to the last question
        role, length = ("user", 150) if parent % 2 else ("assistant", 1200)
        offset = chance.randrange(len(PROSE) - length)
        content = {"content_type": "text", "parts": [PROSE[offset : offset + length]]}
        message = {"author": {"role": role}, "create_time": start + at, "content": content}
        mapping[str(at)] = {"parent": str(parent), "message": message}
    return {"id": str(number), "title": f"Chat {number}", "create_time": start, "mapping": mapping}


def main(chats: int) -> None:
    chance = random.Random(1)
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("conversations.json", json.dumps([conversation(number, chance) for number in range(chats)]))
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        for label in ("First", "Again"):
            file.seek(0)
            wall, cpu = time.perf_counter(), time.process_time()
            imported = import_file(User(OWNER_ID, store), file)
            times = f"{time.perf_counter() - wall:.1f} s ({time.process_time() - cpu:.1f} s of CPU)"
            print(f"{label}: {times}, {imported.messages:,} messages. {imported.summary}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5000)
