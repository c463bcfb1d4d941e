from tests.support.scripted import Say


def test_a_reply_is_streamed_and_saved(ollama, ask, engine):
    ollama.say(Say("Hello there.", thinking="A greeting."))
    reply = ask("Hi")
    assert (reply.text, reply.thinking, reply.status) == ("Hello there.", "A greeting.", "done")
    assert engine.owner.store.messages.get(reply.id) == reply
