import pytest

from pannier.documents.intake import attach


@pytest.fixture
def send(conversation, settings):
    """Sends a message with files, given as {name: bytes}, and returns the finished reply."""

    def send(text, files=None, **changes):
        store = conversation.user.store
        attached = [attach(store, conversation.chat_id, name, data) for name, data in (files or {}).items()]
        return conversation.send(text, settings.changed(**changes), attached).wait(60)

    return send
