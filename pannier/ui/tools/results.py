"""A tool's result on a page."""

from pannier.ui.chat import markup

MAX_SHOWN_CHARACTERS = 100_000  # a browser stalls on megabytes of wrapped text


def result_block(result: str) -> str:
    if len(result) <= MAX_SHOWN_CHARACTERS:
        return markup.block(result, "Result")
    label = f"Result: the first {MAX_SHOWN_CHARACTERS:,} of {len(result):,} characters; the tool log has it to download"
    return markup.block(result[:MAX_SHOWN_CHARACTERS], label)
