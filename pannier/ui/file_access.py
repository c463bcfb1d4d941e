"""Which media and upload addresses each user was given. Streamlit itself serves them to anyone who knows them."""

from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import urlsplit

from google.protobuf.message import Message
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

_PRIVATE = ("/media/", "/_stcore/upload_file/")
# Only Streamlit fills these. An address that a user types comes back in other fields, and earns nothing.
_ADDRESS_FIELDS = {"url", "upload_url", "delete_url", "avatar", "image", "icon_image", "favicon"}


class FileAccess:
    def __init__(self) -> None:
        self._given: defaultdict[str, set[str]] = defaultdict(set)

    def note(self, user_id: str, sent: bytes) -> None:
        """Records the addresses in a message on its way down the user's socket."""
        if any(prefix.encode() in sent for prefix in _PRIVATE):
            self._given[user_id].update(_addresses(ForwardMsg.FromString(sent)))

    def allows(self, user_id: str, path: str) -> bool:
        return not path.startswith(_PRIVATE) or path in self._given[user_id]


def _addresses(message: Message) -> Iterator[str]:
    for field, value in message.ListFields():
        if isinstance(value, Message):
            yield from _addresses(value)
        elif field.message_type and not field.message_type.GetOptions().map_entry:
            for item in value:
                yield from _addresses(item)
        elif field.name in _ADDRESS_FIELDS and isinstance(value, str) and value.startswith(_PRIVATE):
            yield urlsplit(value).path
