"""Translation between Pannier's requests and chunks, which have Ollama's shape, and OpenAI's chat API."""

import json
import re
import time
from typing import Any

from pannier.core.requests import Ending
from pannier.servers import openai_schemas
from pannier.servers.base import Chunk, Json, ModelInfo, Request, WireMessage, count_in, text_in

# A cloud service refuses a request with an option that it does not know.
_STANDARD_OPTIONS = ("stop", "seed", "presence_penalty", "frequency_penalty", "temperature", "top_p")
_IMAGE_TYPES = {"/9j/": "jpeg", "R0lG": "gif", "UklG": "webp"}  # by how their base64 starts


def software(model: ModelInfo) -> str:
    """Returns ollama, llamacpp, vllm or openai. The digest holds it, as a model may come from a stored list."""
    return model.digest.partition(":")[0]


def chat_body(request: Request) -> Json:
    names, is_service = _tool_names(request), software(request.model) == "openai"
    body: Json = {
        "model": request.model.name,
        "messages": _messages(request, names),
        "stream": True,
        "stream_options": {"include_usage": True},
        "temperature": request.temperature,
        "top_p": request.top_p,
        "max_tokens": request.max_tokens,
    }
    body |= {name: value for name, value in request.options.items() if name in _STANDARD_OPTIONS}
    if request.prefill:
        body["messages"].append({"role": "assistant", "content": request.prefill})
    if request.tools:
        body["tools"] = [_tool(tool["function"], names) for tool in request.tools] if is_service else request.tools
    if request.format:
        schema = openai_schemas.answer_schema(request.format) if is_service else {"schema": request.format}
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", **schema}}
    if request.tools and request.format:
        body["tool_choice"] = "none"  # the tools stay in the cached prompt, and only the schema governs the reply
    if request.logprobs and not _is_wrapped(request):
        body |= {"logprobs": True, "top_logprobs": request.logprobs}
    return body | _own_fields(request)


def _is_wrapped(request: Request) -> bool:
    return bool(request.format and software(request.model) == "openai" and openai_schemas.needs_wrapper(request.format))


def _own_fields(request: Request) -> Json:
    fields: Json = {}
    kind = software(request.model)
    if kind in ("llamacpp", "vllm"):
        fields |= request.options | {"chat_template_kwargs": {"enable_thinking": request.think}}
    if kind == "vllm" and request.messages and request.messages[-1]["role"] == "assistant":
        fields |= {"continue_final_message": True, "add_generation_prompt": False}
    return fields


def _tool_names(request: Request) -> dict[str, str]:
    """Gives each tool a name that a service takes, and that no other has."""
    calls = [call for message in request.messages for call in message.get("tool_calls", [])]
    own = [one["function"]["name"] for one in request.tools + calls]
    names = {name: name for name in own}
    for name in names if software(request.model) == "openai" else ():
        plain = sent = re.sub(r"[^A-Za-z0-9_-]|^(?![A-Za-z_])", "_", name)[:64]
        number = 1
        while sent != name and sent in names.values():
            sent = f"{plain[:58]}_{(number := number + 1)}"
        names[name] = sent
    return names


def _tool(function: Json, names: dict[str, str]) -> Json:
    changed = {"name": names[function["name"]], "parameters": openai_schemas.parameters(function.get("parameters", {}))}
    return {"type": "function", "function": function | changed}


def _messages(request: Request, names: dict[str, str]) -> list[Json]:
    sent: list[Json] = []
    ids: dict[str, str] = {}  # a service's signature may name a call by the id that it gave
    results_end = 0
    for message in request.messages:
        role, images = message["role"], message.get("images", [])
        if role == "tool":
            call_id = message.get("tool_call_id", "")
            sent.insert(results_end, {"role": role, "content": message["content"]})
            sent[results_end]["tool_call_id"] = ids.get(call_id, call_id)
            results_end += 1
            # Only a user's message can hold images, and none may stand between results.
            sent += [{"role": "user", "content": _content("The tool returned this.", images)}] if images else []
        else:
            calls = _calls(message, request.model, names, ids) if message.get("tool_calls") else {}
            sent.append({"role": role, "content": _content(message["content"], images), **calls})
            results_end = len(sent)
    return sent


def _content(text: str, images: list[str]) -> str | list[Json]:
    urls = [f"data:image/{_IMAGE_TYPES.get(image[:4], 'png')};base64,{image}" for image in images]
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return [{"type": "text", "text": text}, *parts] if parts else text


def _calls(message: WireMessage, model: ModelInfo, names: dict[str, str], ids: dict[str, str]) -> Json:
    """Returns a message's calls and, for the model that made them, all that it wants back with them."""
    opaque = message.get("opaque", {})
    opaque = opaque if opaque.get("model") == model.digest else {}
    unused, calls = list(opaque.get("calls", [])), []
    for call in message["tool_calls"]:
        name, arguments = call["function"]["name"], json.dumps(call["function"]["arguments"], ensure_ascii=False)
        own: Json = next((unused.pop(place)[1] for place, (made, _) in enumerate(unused) if made == name), {})
        function = {"name": names[name], "arguments": arguments}
        calls.append({"id": call["id"], **own, "type": "function", "function": function})
        ids[call["id"]] = calls[-1]["id"]
    return {**opaque.get("message", {}), "tool_calls": calls}


class Answer:
    """Reads a stream's events. Calls come in fragments, and the token counts after the finish."""

    def __init__(self, request: Request) -> None:
        self.finish_reason = ""
        self._request, self._started = request, time.monotonic()
        self._first_token: float | None = None
        self._wrapped_text = Chunk() if _is_wrapped(request) else None
        self._calls: list[Json] = []
        self._reasoning = ""
        self._details: list[Json] = []
        self._usage: Json = {}
        self._timings: Json = {}

    def read(self, event: Json) -> Chunk | None:
        """Returns None for an event that only keeps the connection open."""
        self._usage = event.get("usage") or self._usage
        self._timings = event.get("timings") or self._timings
        choice = (event.get("choices") or [{}])[0]
        delta = choice.get("delta") or {}
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        for fragment in delta.get("tool_calls") or []:
            self._add_fragment(fragment)
        for detail in delta.get("reasoning_details") or []:
            self._add_detail(detail)
        self._reasoning += text_in(delta, "reasoning_content")
        chunk = Chunk(
            text=_text(delta.get("content")) or text_in(delta, "refusal") or text_in(choice, "text"),
            thinking=text_in(delta, "reasoning_content") or text_in(delta, "reasoning"),
            logprobs=(choice.get("logprobs") or {}).get("content") or [],
        )
        if chunk == Chunk() and not delta.get("tool_calls"):
            return None
        if self._first_token is None and (chunk.text or chunk.thinking):
            self._first_token = time.monotonic()
        if self._wrapped_text:
            self._wrapped_text.add(chunk)
            return Chunk(thinking=chunk.thinking)
        return chunk

    def _add_fragment(self, fragment: Json) -> None:
        index, call_id, function = fragment.get("index"), fragment.get("id"), fragment.get("function") or {}
        call = next((call for call in reversed(self._calls) if call["index"] == index), None)
        # Some servers give every call the same index, or none, and an empty id.
        follows = call and not call_id and function.get("name") and call["arguments"].endswith("}")
        if call is None or follows or (call_id and call_id != call["own"].get("id")):
            self._calls.append(call := {"index": index, "name": "", "arguments": "", "own": {}})
        call["name"] = call["name"] or text_in(function, "name")
        call["own"] |= {name: fragment[name] for name in ("id", "extra_content") if fragment.get(name)}
        arguments = function.get("arguments") or ""
        call["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)

    def _add_detail(self, detail: Json) -> None:
        """Joins the pieces of a block of reasoning, since its signature holds only for the whole."""
        last = self._details[-1] if self._details else {}
        if "data" in detail or any(detail.get(name) != last.get(name) for name in ("type", "index")) or not last:
            self._details.append(dict(detail))
            return
        for name, value in detail.items():
            if value:
                last[name] = (last.get(name) or "") + value if name in ("text", "summary") else value

    def last(self) -> Chunk:
        chunk, cut = Chunk(), self.finish_reason == "length"
        if self._wrapped_text:
            chunk.text = openai_schemas.unwrapped(self._wrapped_text.text, cut)
        own_names = {sent: name for name, sent in _tool_names(self._request).items()}
        for call in self._calls:
            call["name"] = own_names.get(call["name"], call["name"])
            try:
                arguments = json.loads(call["arguments"].strip() or ("" if cut else "{}"))
            except ValueError:
                arguments = None
            if isinstance(arguments, dict):
                chunk.calls.append({"name": call["name"], "arguments": arguments})
            elif not cut:
                # As text it is treated like any broken call that a model wrote out: asked for again, under a grammar.
                chunk.text += f'{{"name": {json.dumps(call["name"])}, "arguments": {call["arguments"]}}}\n'
        chunk.opaque, chunk.ending = self._opaque() if self._calls else {}, self._ending(cut)
        return chunk

    def _opaque(self) -> Json:
        message = {"reasoning_content": self._reasoning, "reasoning_details": self._details}
        return {
            "model": self._request.model.digest,
            "message": {name: value for name, value in message.items() if value},
            "calls": [[call["name"], call["own"]] for call in self._calls],
        }

    def _ending(self, cut: bool) -> Ending:
        first = self._first_token or self._started  # a call may arrive whole, long after it was begun
        return Ending(
            cut=cut,
            prompt_tokens=count_in(self._usage, "prompt_tokens"),
            reply_tokens=count_in(self._usage, "completion_tokens"),
            read_seconds=count_in(self._timings, "prompt_ms") / 1000 or first - self._started,
            write_seconds=count_in(self._timings, "predicted_ms") / 1000 or time.monotonic() - first,
        )


def _text(content: Any) -> str:
    """Some services stream a list of parts in place of a string."""
    return "".join(text_in(part, "text") for part in (content if isinstance(content, list) else [{"text": content}]))
