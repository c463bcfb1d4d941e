import json
import os
import subprocess
import sys

import httpx

from pannier.servers.base import Chunk, Request
from pannier.servers.endpoints import Endpoint
from pannier.servers.openai import OpenAICompatible


def test_ask_finds_the_private_ollama_and_its_model_after_the_set_up(real_ollama):
    environment = {name: value for name, value in os.environ.items() if name != "OLLAMA_HOST"}
    arguments = ["--json", "--no-tools", "--temperature", "0", "--max-tokens", "24", "What is the capital of France?"]
    done = subprocess.run(
        [sys.executable, "-m", "pannier", "ask", *arguments],
        env=environment | {"PANNIER_HOME": str(real_ollama.home)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    turn = json.loads(done.stdout)
    assert "Paris" in turn["reply"]
    assert turn["prompt_tokens"] > turn["reply_tokens"] > 0


def test_the_import_has_its_pre_tokenizer_and_template_and_the_server_no_cloud(real_ollama):
    with httpx.Client(base_url=real_ollama.url, trust_env=False) as client:
        shown = client.post("api/show", json={"model": real_ollama.model}).json()
        assert shown["model_info"]["tokenizer.ggml.pre"] == "smollm"
        assert "<|im_start|>" in shown["template"]
        assert client.get("api/status").json()["cloud"]["disabled"]
        assert len(client.get("api/tags").json()["models"]) == 1


def test_its_openai_api_keeps_to_a_schema_and_counts_tokens(ollama, engine):
    schema = {"type": "object", "properties": {"city": {"enum": ["Paris", "Rome"]}}, "required": ["city"]}

    async def answer():
        server = OpenAICompatible(f"{ollama.url}/v1", "", str, "v1", engine.owner.store.preferences)
        (model,) = await server.models()
        question = [{"role": "user", "content": "Name the capital of France."}]
        whole = Chunk()
        async for chunk in server.stream(Request(model, question, 2048, 32, 0, 1, format=schema, logprobs=2)):
            whole.add(chunk)
        await server.close()
        return whole

    whole = engine.run(answer())
    assert engine.run(engine.servers.endpoints.add(Endpoint(name="v1", url=ollama.url))).api == "ollama"
    assert json.loads(whole.text)["city"] in ("Paris", "Rome")
    assert len(whole.logprobs[0]["top_logprobs"]) == 2
    assert whole.ending.prompt_tokens > 0
    assert whole.ending.reply_tokens > 0
