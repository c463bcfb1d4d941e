"""The apps that are timed, each started afresh on loopback and driven in the same way."""

import json
import os
import re
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page

from benchmarks.speed.stopwatch import Span, time_key, time_load
from tests.support.app import free_port, until

_STREAMLIT_BOX = "[data-testid=stChatInputTextArea]"
_STREAMLIT_REPLY = '[aria-label="Chat message from assistant"] [data-testid=stMarkdownContainer]'


@dataclass(frozen=True)
class Kind:
    command: list[str]  # the port is added at the end
    env: dict[str, str] = field(default_factory=dict)
    path: str = "/"  # if empty, the first link that the app prints is opened
    box: str = _STREAMLIT_BOX
    reply: str = _STREAMLIT_REPLY
    finished: str = "true"  # JavaScript: the last reply is whole
    greeting: str = ""  # a button that stands between a first start and the chat


def pannier(ollama: str, *arguments: str, path: str = "/", home: Path | None = None) -> Kind:
    env = {"OLLAMA_HOST": ollama} | ({"PANNIER_HOME": str(home)} if home else {})
    finished = (
        "[...document.querySelectorAll('[data-testid=stChatMessage]')].at(-1).querySelector('[aria-label=Inspect]')"
    )
    return Kind([sys.executable, "-m", "pannier", "--no-browser", *arguments, "--port"], env, path, finished=finished)


def bare_chat() -> Kind:
    quiet = ["--server.address=127.0.0.1", "--server.headless=true", "--browser.gatherUsageStats=false"]
    script = str(Path(__file__).with_name("bare_chat.py"))
    return Kind([sys.executable, "-m", "streamlit", "run", script, *quiet, "--server.port"])


def open_webui(command: Path, ollama: str, model: str, *, side_requests: bool) -> Kind:
    """Open WebUI, offline and without its built-in tools."""
    off = ["WEBUI_AUTH", "ENABLE_OPENAI_API", "ENABLE_VERSION_UPDATE_CHECK", "ANONYMIZED_TELEMETRY"]
    if not side_requests:
        off += ["ENABLE_TITLE_GENERATION", "ENABLE_TAGS_GENERATION", "ENABLE_FOLLOW_UP_GENERATION"]
    env = dict.fromkeys(off, "false") | {
        "OFFLINE_MODE": "true",
        "HF_HUB_OFFLINE": "1",
        "OLLAMA_BASE_URL": ollama,
        "OLLAMA_BASE_URLS": ollama,
        "DEFAULT_MODEL_METADATA": json.dumps({"capabilities": {"builtin_tools": False}}),
    }
    reply = "[id=response-content-container]"
    last = f"[...document.querySelectorAll('{reply}')].at(-1).closest('[id^=message-]')"
    return Kind(
        [str(command), "serve", "--host", "127.0.0.1", "--port"],
        env,
        f"/?model={model}",
        "#chat-input",
        reply,
        f"{last}.querySelector('.regenerate-response-button, [aria-label=Regenerate]')",
        "Okay, Let's Go!",
    )


@dataclass(frozen=True)
class Running:
    kind: Kind
    page: Page
    process: psutil.Process
    start_seconds: float

    def memory(self) -> float:
        """Returns MiB resident, child processes included."""
        return sum(one.memory_info().rss for one in [self.process, *self.process.children(recursive=True)]) / 2**20

    def first_token(self, text: str, keys_per_second: float = 0, pause: float = 0.15) -> Span:
        """Sends a message, pasted or typed, and returns the wait once the whole reply is there."""

        def typing() -> None:
            if keys_per_second:
                self.page.keyboard.type(text[:-1], delay=1000 / keys_per_second)
            self.page.keyboard.type(text[-1]) if keys_per_second else self.page.keyboard.insert_text(text)
            time.sleep(pause)

        self.page.click(self.kind.box)
        wait = time_key(self.page, "Enter", self.kind.reply, typing=typing, seconds=300)
        self.page.wait_for_function(f"Boolean({self.kind.finished})", polling=250, timeout=900_000)
        return wait


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def started(kind: Kind, browser: Browser, settle: float = 2.5) -> Iterator[Running]:
    port, viewport = free_port(), {"width": 1280, "height": 900}
    with tempfile.TemporaryDirectory() as folder, browser.new_context(viewport=viewport) as context:  # type: ignore[arg-type]
        page = context.new_page()
        page.set_default_timeout(120_000)
        env = os.environ | {"PANNIER_HOME": folder, "DATA_DIR": folder} | kind.env
        began, said = time.time(), Path(folder, "output")
        with said.open("w") as output:
            process = psutil.Popen([*kind.command, str(port)], env=env, cwd=folder, stdout=output, stderr=output)
        try:
            until(lambda: _listens(port), 600)
            url = f"http://127.0.0.1:{port}{kind.path}"
            if not kind.path:
                url = until(lambda: re.search(r"http\S+/join/\w+", said.read_text()))[0]
            start_seconds = time_load(page, url, kind.box) - began
            if kind.greeting:
                page.get_by_text(kind.greeting).click()
            page.wait_for_timeout(settle * 1000)
            yield Running(kind, page, process, start_seconds)
        finally:
            process.terminate()
            process.wait(60)
