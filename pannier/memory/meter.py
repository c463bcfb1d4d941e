"""How full the window is."""

from pannier.chat.dialogue import Dialogue


def window_use(dialogue: Dialogue) -> dict[str, int]:
    """Returns the tokens that the next prompt starts with, by source. The room for the reply is not among them."""
    prompt = dialogue.prompt()
    # Turns that overflow are folded before anything is sent.
    overflow = max(prompt.tokens + dialogue.reply_room - dialogue.window, 0)
    return prompt.sources | {"recent": max(prompt.sources["recent"] - overflow, 0)}
