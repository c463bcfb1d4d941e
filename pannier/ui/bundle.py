"""Streamlit's own scripts, which it fetches only when a widget first needs one, and then a few at a time."""

import re
from functools import cache
from pathlib import Path

import streamlit as st
from starlette.requests import Request
from starlette.responses import HTMLResponse

_STATIC = Path(st.__file__).parent / "static"
_ON_THE_CHAT_PAGE = ("ChatInput", "Html", "BidiComponent", "TextInput", "Selectbox", "Slider", "TextArea")
LATER = (
    "Button",
    "Checkbox",
    "Radio",
    "ButtonGroup",
    "DownloadButton",
    "FileUploader",
    "NumberInput",
    "ArrowVegaLiteChart",
)


@cache
def _files() -> list[str]:
    return [file.name for file in (_STATIC / "static/js").iterdir()]


def scripts(*names: str) -> list[str]:
    """Returns the addresses of the named scripts, which change with each release of Streamlit."""
    return [f"./static/js/{file}" for name in names for file in _files() if file.startswith(f"{name}.")]


@cache
def _first_page() -> str:
    wanted = scripts(*_ON_THE_CHAT_PAGE)
    for address in wanted:  # grows by what each one imports
        with (_STATIC / address).open(encoding="utf-8") as script:
            imported = re.findall(r'(?:from|import)"\./(?!index\.)([^"]+)"', script.read(4000))
        wanted += [found for name in imported if (found := f"./static/js/{name}") not in wanted]
    links = "".join(f'<link rel="modulepreload" crossorigin href="{address}">' for address in wanted)
    page = (_STATIC / "index.html").read_text("utf-8")
    return page.replace("<title>Streamlit<", "<title>Pannier<").replace("</head>", f"{links}</head>")


async def first_page(_: Request) -> HTMLResponse:
    """Streamlit's empty page, which here has the chat's scripts fetched while the browser reads the main one."""
    return HTMLResponse(_first_page())
