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
        self.db = Database(folder / DATABASE_NAME)
        self.archive = Archive(self.db)
        self.chats = Chats(self.db)
        self.messages = Messages(self.db)
        self.grants = Grants(self.db)
        self.requests = Requests(self.db)
        self.outputs = Outputs(self.db)
        self.api_replies = ApiReplies(self.db)
        self.tool_log = ToolLog(self.db)
        self.preferences = Preferences(self.db)
        self.table_files = TableFiles(self.db)
        self.indexes = Indexes(self.db)
        self.pins = Pins(self.db)
        self.compactions = Compactions(self.db)
        self.attachments = Attachments(self.db)

    def transaction(self) -> AbstractContextManager[object]:
        """Makes the changes inside all or nothing."""
        return self.db.transaction()

    def close(self) -> None:
        self.db.close()
