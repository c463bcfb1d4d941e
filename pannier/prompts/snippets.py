"""A stored request as code that sends it again."""

import json
import pprint
import shlex

from pannier.core.requests import Sent

_KEY_HINT = "# If the server needs a key, add the header Authorization: Bearer KEY"


def as_json(sent: Sent) -> str:
    return json.dumps(sent.body, indent=2, ensure_ascii=False)


def as_curl(sent: Sent) -> str:
    # The body comes on standard input, as an argument's size is limited. No line of JSON can be the bare word END.
    return (
        f"curl --url {shlex.quote(sent.url)} -H 'Content-Type: application/json' --data-binary @- <<'END'\n"
        f"{as_json(sent)}\nEND\n"
    )


def as_python(sent: Sent) -> str:
    return f"""\
import httpx

body = {pprint.pformat(sent.body, width=100, sort_dicts=False)}
{_KEY_HINT}
with httpx.stream("POST", {sent.url!r}, json=body, timeout=None, trust_env=False) as response:
    for text in response.iter_text():
        print(text, end="")
"""
