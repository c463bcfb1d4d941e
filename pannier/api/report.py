"""A finished reply as JSON, for `pannier ask --json` and the API."""

from typing import Any

from pannier.core.messages import Message, Usage

_OF_A_CALL = {"name", "arguments", "status", "result", "origin", "repairs", "seconds"}


def report(reply: Message) -> dict[str, Any]:
    usage = reply.usage or Usage()
    return {
        "reply": reply.text,
        "prompt_tokens": usage.prompt_tokens,
        "reply_tokens": usage.reply_tokens,
        "tool_calls": [call.model_dump(mode="json", include=_OF_A_CALL) for call in reply.calls],
        "status": reply.status,
        "error": reply.error,
        "mode": reply.mode,
        "notes": [note.label for note in reply.notes],
        "notices": reply.notices,
        "remarks": reply.remarks,
        "figures": [
            {"text": reply.text[one.start : one.end], "supported": bool(one.source)} | one.model_dump()
            for one in reply.figures
        ],
        "first_token_seconds": usage.first_token_seconds,
        "seconds": usage.seconds,
        "chat": reply.chat_id,
    }
