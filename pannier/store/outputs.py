"""The bytes of what tools showed the user."""

import base64

from pannier.core.messages import Call
from pannier.core.outputs import Output
from pannier.store.database import Database


class Outputs:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, chat_id: str, output: Output) -> Output:
        """Returns the output without its bytes. Stores nothing if the chat was purged meanwhile."""
        sql = "INSERT OR IGNORE INTO outputs SELECT ?, id, ? FROM chats WHERE id = ?"
        self._db.run(sql, output.id, output.data, chat_id)
        return output.model_copy(update={"data": b""})

    def read(self, output: Output) -> bytes:
        """A call made outside a chat still holds its own bytes."""
        return output.data or self._db.value("SELECT data FROM outputs WHERE id = ?", output.id) or b""

    def images(self, call: Call) -> list[str]:
        """Returns a call's pictures in base64, for a model that can see."""
        pictures = (self.read(output) for output in call.outputs if output.kind == "image")
        return [base64.b64encode(data).decode() for data in pictures if data]
