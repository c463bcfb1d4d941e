import httpx

from pannier.chat.preview import SPECIAL_TOKEN, preview


def test_the_preview_is_ollamas_own_prompt_byte_for_byte(engine, ollama, conversation, settings, ask):
    first, text = ask("Name a colour."), 'Say  "héllo"\n\t<b>&amp; 你好'
    dialogue = engine.run(engine.dialogue(engine.owner, conversation.chat_id, first.id, settings))
    shown = engine.run(preview(dialogue, text))
    (sent,) = engine.owner.store.requests.of(ask(text).id)
    with httpx.Client(base_url=ollama.url, trust_env=False, timeout=120) as client:
        own = client.post("/api/chat", json=sent.body | {"stream": False, "_debug_render_only": True}).json()
        # Read raw, with no template, the preview must come to as many tokens as the turn did.
        same = {name: sent.body[name] for name in ("model", "options", "shift")}
        raw = client.post("/api/generate", json=same | {"prompt": shown.rendered, "raw": True, "stream": False}).json()
    assert shown.rendered.encode() == own["_debug_info"]["rendered_template"].encode()
    assert raw["prompt_eval_count"] == sent.ending.prompt_tokens
    assert set(SPECIAL_TOKEN.findall(shown.rendered)) == {"<|im_start|>", "<|im_end|>"}
    assert shown.warnings == []
