"""Takes a file into a chat."""

from pannier.errors import PannierError
from pannier.messages import Attachment
from pannier.store import Store

MAX_MEGABYTES = 50


def attach(store: Store, chat_id: str, name: str, data: bytes) -> Attachment:
    raise PannierError("Attachments cannot be read yet; paste the text instead.")
