import pytest

from tests.memory.chats import PROSE

SAMPLES = {
    "cjk": "今天的天气很好，我们去公园散步吧。" * 8,
    "code": "x[i] = f(a, b) * 31 + {'k': 7};\n" * 10,
    "prose": PROSE * 5,
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_estimates_follow_the_servers_counts(chat, ollama, kind):
    ollama.count = lambda body: sum(1 if ord(one) > 127 else 0.45 for one in ollama.render(body)).__ceil__()
    chat.settings = chat.settings.changed(context=4096)
    for _ in range(4):
        chat.ask(SAMPLES[kind])
    prompt = chat.dialogue().prompt([{"role": "user", "content": SAMPLES[kind]}])
    assert prompt.tokens == pytest.approx(ollama.count({"messages": prompt.messages}), rel=0.05)


def test_a_correction_is_for_one_model_and_changes_no_text(chat, ollama):
    chat.fill(17)
    before = chat.idle().prompt()
    ollama.count = lambda body: len(ollama.render(body)) // 2
    chat.ask("Hello")
    assert chat.dialogue().prompt().messages[: len(before.messages)] == before.messages
    learned = chat.dialogue().counter.text(PROSE)
    chat.settings = chat.settings.changed(model="plain")
    assert chat.dialogue().counter.text(PROSE) < learned * 0.7
