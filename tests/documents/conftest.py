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


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """On a busy machine, a turn would go on without the documents or the question's vector."""
    monkeypatch.setattr("pannier.chat.indexer.QUESTION_SECONDS", 60)
    monkeypatch.setattr("pannier.chat.notes.WAIT_SECONDS", 60)
