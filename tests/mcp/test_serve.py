import json
import sys

import pytest

from pannier.chat.conversation import Conversation
from pannier.tools.tool import ToolError
from tests.support.scripted import Say

PLUGIN = '''
import sys
from pannier import tool

print("Noise at import.")

@tool(examples=["What is twice four?"])
def double(number: int) -> str:
    """Doubles a number."""
    print("Noise in a call.")
    return f"{number * 2} €"

@tool
def draw() -> list:
    """Lists sums."""
    return [{"sum": "=1+1", "value": 2}, {"sum": "2+2", "value": 4}]

@tool
def paint():
    """Paints."""
    from PIL import Image
    return Image.new("RGB", (2, 2))

@tool
def leave() -> str:
    """Exits."""
    sys.exit(3)

@tool(writes=True)
def erase() -> str:
    """Erases it all."""
    return "Erased."
'''


def pannier_mcp(*options):
    return {"command": sys.executable, "args": ["-m", "pannier", "mcp", *map(str, options)]}


@pytest.fixture
def served(tmp_path):
    (tmp_path / "served").mkdir()
    (tmp_path / "served" / "sums.py").write_text(PLUGIN, "utf-8")
    (tmp_path / "served" / "broken.py").write_text("def (")
    return tmp_path / "served"


def test_reads_pass_the_gate_and_writes_are_held_back(launch, served):
    run = launch(pannier_mcp("--plugins", served))
    assert {tool.read_only_hint for tool in run.tools.values()} == {True}
    assert [output.kind for output in run.gated("paint").outputs] == ["image"]
    assert b'"\'=1+1",2' in run.gated("draw").outputs[0].data
    assert run.tools["double"].examples == ("What is twice four?",)
    with pytest.raises(ToolError, match=r"sys\.exit"):
        run.call("leave")
    with pytest.raises(ToolError, match="number is missing"):
        run.call("double")
    assert run.call("double", number="21") == "42 €"
    with pytest.raises(ToolError, match="only with --allow-writes"):
        run.do(run.server._call("erase", {}))
    assert "broken.py" in run.server.stderr


def test_the_flag_serves_writes_and_marks_them(launch, served):
    run = launch(pannier_mcp("--plugins", served, "--allow-writes"))
    assert run.tools["erase"].read_only_hint is False
    assert run.call("erase") == "Erased."


def test_pannier_reads_the_demo_file_as_its_own_client(launch, ollama, settings, home):
    run = launch(pannier_mcp())
    assert "read_page" not in run.tools
    run.do(run.hub.set_trusted(run.server, True))
    ollama.say(Say(calls=[("read_file", {"path": "demo.txt"})]), "A summary.")
    reply = Conversation.new(run.engine, run.engine.owner, settings).send("Summarize demo.txt", settings).wait(60)
    first_line = next(home.rglob("demo.txt")).read_text("utf-8").splitlines()[0]
    assert reply.text == "A summary."
    assert first_line in json.dumps(ollama.requests[-1]["messages"], ensure_ascii=False)
