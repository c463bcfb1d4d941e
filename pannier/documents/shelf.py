"""The old name of `store.attachments`, until the last caller has moved."""

from pannier.core.messages import Attachment
from pannier.documents.content import Content
from pannier.store import Store
from pannier.store.attachments import File


class Shelf:
    def __init__(self, store: Store, chat_id: str) -> None:
        self._all, self._chat_id = store.attachments, chat_id

    def file(self, file_id: str) -> File | None:
        return self._all.file(self._chat_id, file_id)

    def add(self, attachment: Attachment, one: Content) -> None:
        self._all.add(self._chat_id, attachment, one.passages, one.unit, one.extent, one.remark, one.image)
