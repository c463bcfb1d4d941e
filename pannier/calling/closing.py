"""The request that ends a turn once no more calls are wanted."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pannier.calling.leaks import Screen, is_call, names_tool
from pannier.calling.listing import prose_grammar
from pannier.calling.mode import answer_options, with_hint
from pannier.calling.witness import Witness
from pannier.calling.wording import fact
from pannier.prompts.grammar import for_grammar
from pannier.servers.base import Chunk, WireMessage

if TYPE_CHECKING:
    from pannier.chat.turn import Turn


async def close(turn: Turn, tail: list[WireMessage], hint: str) -> None:
    """Gets an answer, under a grammar if the model will not stop calling."""
    if schema := turn.dialogue.settings.output_schema:
        await turn.request(tail, "answer", turn.write, format=for_grammar(schema))
        return
    turn.reply.mode_data.hint = hint
    tail, tools, before, witness = with_hint(tail, hint), turn.dialogue.tools, turn.reply.text, Witness(turn)
    screen = Screen(witness.write)

    def has_strayed(so_far: Chunk) -> bool:
        return names_tool(so_far.text, tools) or witness.has_given_up

    whole = await turn.request(tail, "answer", screen.feed, has_strayed, options=answer_options(turn))
    if not (names_tool(whole.text, tools) or is_call(screen.held, tools, whole.cut)):
        screen.release()
    if not witness.settle(whole.cut):
        _quote(turn, "The model's answer held nothing from the results")
    elif turn.reply.text.strip() == before.strip():
        await _insist(turn, tail)


async def _insist(turn: Turn, tail: list[WireMessage]) -> None:
    from json_repair import loads

    turn.notice("The model gave no answer in words, so it was asked again in a form that allows nothing else.")
    # Listening, though to nothing, lets the turn know if the answer was cut.
    whole = await turn.request(tail, "answer", lambda _: None, format=prose_grammar(), think=False)
    value = loads(whole.text)
    text = value.get("answer") if isinstance(value, dict) else whole.text
    if isinstance(text, str) and text.strip() and not is_call(text, turn.dialogue.tools):
        turn.write(text)
    elif turn.reply.calls:
        _quote(turn, "The model never answered")


def _quote(turn: Turn, reason: str) -> None:
    turn.notice(f"{reason}, so the reply is what the tools returned.")
    calls = turn.reply.calls
    turn.write(calls[0].result if len(calls) == 1 else "\n\n".join(map(fact, calls)))
