"""Translation between Pannier's requests and chunks, which have Ollama's shape, and OpenAI's chat API."""

import json
import time
from dataclasses import dataclass, field

from pannier.core.requests import Ending
from pannier.servers.base import Chunk, Json, Request, WireMessage

# A cloud service refuses a request with an option that it does not know.
_STANDARD_OPTIONS = ("stop", "seed", "presence_penalty", "frequency_penalty", "temperature", "top_p")
_IMAGE_TYPES = {"/9j/": "jpeg", "R0lG": "gif", "UklG": "webp"}  # by how their base64 starts


def chat_body(request: Request, software: str, host: str) -> Json:
    # OpenAI's newer models refuse the old name, and several other servers ignore the new one.
    limit = "max_completion_tokens" if host.endswith(("openai.com", ".azure.com")) else "max_tokens"
    body: Json = {
        "model": request.model.name,
        "messages": [_message(message) for message in request.messages],
        "stream": True,
        "stream_options": {"include_usage": True},
        "temperature": request.temperature,
        "top_p": request.top_p,
        limit: request.max_tokens,
    }
    body |= {name: value for name, value in request.options.items() if name in _STANDARD_OPTIONS}
    if request.tools:
        body["tools"] = request.tools
    if request.format:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": request.format}}
    if request.tools and request.format:
        body["tool_choice"] = "none"  # the tools stay in the cached prompt, and only the schema governs the reply
    if request.logprobs:
        body |= {"logprobs": True, "top_logprobs": request.logprobs}
    return body | _own_fields(request, software)


def _own_fields(request: Request, software: str) -> Json:
    fields: Json = {}
    if software in ("llamacpp", "vllm"):
        fields |= request.options | {"chat_template_kwargs": {"enable_thinking": request.think}}
    if software == "vllm" and request.messages and request.messages[-1]["role"] == "assistant":
        fields |= {"continue_final_message": True, "add_generation_prompt": False}
    if software == "ollama" and "thinking" in request.model.capabilities and not request.think:
        fields["reasoning_effort"] = "none"
    return fields


def _message(message: WireMessage) -> Json:
    sent: Json = {"role": message["role"], "content": message["content"]}
    if images := message.get("images"):
        urls = [f"data:image/{_IMAGE_TYPES.get(image[:4], 'png')};base64,{image}" for image in images]
        parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        sent["content"] = [{"type": "text", "text": message["content"]}, *parts]
    if calls := message.get("tool_calls"):
        sent["tool_calls"] = [_call(call) for call in calls]
    if "tool_call_id" in message:
        sent["tool_call_id"] = message["tool_call_id"]
    return sent


def _call(call: Json) -> Json:
    function = call["function"] | {"arguments": json.dumps(call["function"]["arguments"], ensure_ascii=False)}
    return {"id": call["id"], "type": "function", "function": function}


@dataclass
class Answer:
    """Reads a stream's events. Calls come in fragments, and the token counts after the finish."""

    started: float
    finish_reason: str = ""
    _first_token: float | None = None
    _calls: list[Json] = field(default_factory=list)
    _usage: Json = field(default_factory=dict)
    _timings: Json = field(default_factory=dict)

    def read(self, event: Json) -> Chunk:
        self._usage = event.get("usage") or self._usage
        self._timings = event.get("timings") or self._timings
        choice = (event.get("choices") or [{}])[0]
        delta = choice.get("delta") or {}
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        for fragment in delta.get("tool_calls") or []:
            self._add_fragment(fragment)
        chunk = Chunk(
            text=delta.get("content") or delta.get("refusal") or "",
            thinking=delta.get("reasoning_content") or delta.get("reasoning") or "",
            logprobs=(choice.get("logprobs") or {}).get("content") or [],
        )
        if self._first_token is None and (chunk.text or chunk.thinking):
            self._first_token = time.monotonic()
        return chunk

    def _add_fragment(self, fragment: Json) -> None:
        index, call_id, function = fragment.get("index"), fragment.get("id"), fragment.get("function") or {}
        call = next((call for call in reversed(self._calls) if call["index"] == index), None)
        # Some servers give every call the same index, or none.
        if call is None or (call_id and call_id != call["id"]):
            self._calls.append(call := {"index": index, "id": call_id, "name": "", "arguments": ""})
        call["name"] = call["name"] or function.get("name") or ""
        arguments = function.get("arguments") or ""
        call["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)

    def last(self) -> Chunk:
        chunk, cut = Chunk(), self.finish_reason == "length"
        for call in self._calls:
            try:
                arguments = json.loads(call["arguments"].strip() or ("" if cut else "{}"))
            except ValueError:
                arguments = None
            if isinstance(arguments, dict):
                chunk.calls.append({"name": call["name"], "arguments": arguments})
            elif not cut:
                # As text it is treated like any broken call that a model wrote out: asked for again, under a grammar.
                chunk.text += f'{{"name": {json.dumps(call["name"])}, "arguments": {call["arguments"]}}}\n'
        now = time.monotonic()
        first = self._first_token or self.started  # a call may arrive whole, long after it was begun
        chunk.ending = Ending(
            cut=cut,
            prompt_tokens=self._usage.get("prompt_tokens") or 0,
            reply_tokens=self._usage.get("completion_tokens") or 0,
            read_seconds=self._timings.get("prompt_ms", 0) / 1000 or first - self.started,
            write_seconds=self._timings.get("predicted_ms", 0) / 1000 or now - first,
        )
        return chunk
