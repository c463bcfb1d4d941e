"""One person's stored data: a SQLite file of their own."""

from contextlib import AbstractContextManager
from pathlib import Path

from pannier.store.api_replies import ApiReplies
from pannier.store.archive import Archive
from pannier.store.attachments import Attachments
from pannier.store.chats import Chats
from pannier.store.compactions import Compactions
from pannier.store.database import Database
from pannier.store.files import DATABASE_NAME
from pannier.store.grants import Grants
from pannier.store.indexes import Indexes
from pannier.store.messages import Messages
from pannier.store.outputs import Outputs
from pannier.store.pins import Pins
from pannier.store.preferences import Preferences
from pannier.store.requests import Requests
from pannier.store.table_files import TableFiles
from pannier.store.tool_log import ToolLog


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        db = self._db = Database(folder / DATABASE_NAME)
        self.archive = Archive(db)
        self.chats = Chats(db)
        self.messages = Messages(db)
        self.grants = Grants(db)
        self.requests = Requests(db)
        self.outputs = Outputs(db)
        self.api_replies = ApiReplies(db)
        self.tool_log = ToolLog(db)
        self.preferences = Preferences(db)
        self.table_files = TableFiles(db)
        self.indexes = Indexes(db)
        self.pins = Pins(db)
        self.compactions = Compactions(db)
        self.attachments = Attachments(db)

    def transaction(self) -> AbstractContextManager[object]:
        """Makes the changes inside all or nothing."""
        return self._db.transaction()

    def close(self) -> None:
        self._db.close()
