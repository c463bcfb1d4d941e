import json
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.scripted import Say

ROOT = Path(__file__).parents[2]


def test_the_wheel_runs_outside_the_checkout_with_its_pages_theme_and_plugins(tmp_path, ollama):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    carried = {path.relative_to(site / "pannier/_app").as_posix() for path in (site / "pannier/_app").rglob("*")}
    pages = {f"pages/{path.name}" for path in (ROOT / "pages").glob("*.py")}
    assert carried >= {"app.py", ".streamlit/config.toml", "plugins/clock.py", *pages}

    ollama.say(Say(calls=[("find_customer_by_email", {"email": "bob@demo.local"})]), "Trial.")
    command = [sys.executable, "-m", "pannier", "ask", "--json", "--tool-mode", "native", "What is Bob's plan?"]
    done = subprocess.run(command, cwd=site, capture_output=True, text=True)
    assert "Trial" in json.loads(done.stdout)["tool_calls"][0]["result"], done.stderr


def test_the_set_up_libraries_stay_off_the_start_up_path(ollama):
    program = (
        "import sys; from pannier.engine import Engine; e = Engine(); e.run(e.servers.find('')); print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert not {"rattler", "gguf", "numpy", "ollama"} & set(done.stdout.split())
