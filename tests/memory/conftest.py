import pytest

from pannier.chat import upkeep
from tests.memory.chats import Chatter


@pytest.fixture
def chat(engine, ollama, settings, monkeypatch):
    """A chat in a 2,048-token window, in which the test says when there is idle time."""
    monkeypatch.setattr("pannier.chat.indexer.QUESTION_SECONDS", 60)
    monkeypatch.setattr(upkeep, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(engine.read_ahead, "want", lambda *_, **__: None)
    return Chatter(engine, ollama, settings.changed(context=2048))
