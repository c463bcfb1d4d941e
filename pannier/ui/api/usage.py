"""The curl and the Python that use a preset."""

import json
import shlex

import streamlit as st

from pannier.api.keys import VARIABLE
from pannier.ui import server
from pannier.ui.text import show_code

_CURL = """\
curl {url}/chat/completions \\
  -H "Authorization: Bearer ${variable}" -H "Content-Type: application/json" \\
  -d {body}"""

_OPENAI = """\
import os
from openai import OpenAI

client = OpenAI(base_url="{url}", api_key=os.environ["{variable}"])
answer = client.chat.completions.create(model={model}, messages={messages})
print(answer.choices[0].message.content)"""

_PANNIER = """\
from pannier import Chat

reply = Chat({preset}).send("Hello")
print(reply.text, reply.calls)"""


def api_url() -> str:
    return server.launch().access.site.owner_url(server.port()) + "/v1"


def show_usage(preset: str) -> None:
    body = {"model": f"preset/{preset}", "messages": [{"role": "user", "content": "Hello"}]}
    as_json = {
        name: json.dumps(one, ensure_ascii=False) for name, one in {**body, "body": body, "preset": preset}.items()
    }
    fields = as_json | {"body": shlex.quote(as_json["body"]), "url": api_url(), "variable": VARIABLE}
    needs = "a key" if server.launch().keys.all() else "a key, and is off until there is one"
    st.caption(f"The first two call the API, which needs {needs}: make it under Share › API, and set `{VARIABLE}`.")
    samples = {"curl": _CURL, "Python, with openai": _OPENAI, "Python, with no server": _PANNIER}
    for tab, sample in zip(st.tabs(list(samples)), samples.values(), strict=True):
        with tab:
            show_code(sample.format(**fields), "bash" if sample is _CURL else "python")
