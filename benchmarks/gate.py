"""What the gate adds to a tool call, and what listing 100 unchanged tools costs each turn."""

import os
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from pannier.chat.conversation import Conversation
from pannier.chat.job import Job
from pannier.chat.turn import Order, Turn
from pannier.chat.writer import Writer
from pannier.core.messages import Call, Message, Round
from pannier.core.settings import Options, Settings
from pannier.engine import Engine
from tests.support.app import until
from tests.support.scripted import ScriptedOllama

RUNS = 500
SETTINGS = Settings(model="native", tools=("repeat_0_0",))
TOOL = '''
@tool
def repeat_{}(text: str, times: int = 1) -> str:
    """Repeats a text."""
    return text * times
'''


async def report(label: str, work: Callable[[], Awaitable[object]]) -> None:
    times = []
    for _ in range(RUNS + 1):
        started = time.perf_counter()
        await work()
        times.append((time.perf_counter() - started) * 1000)
    times = sorted(times[1:])
    print(f"{label}: median {statistics.median(times):.2f} ms, p95 {times[RUNS * 95 // 100]:.2f} ms")


async def measure(engine: Engine) -> None:
    """The function itself takes a microsecond, so the time is that of the gate and of the trip to its process."""
    user = engine.owner
    conversation = Conversation.new(engine, user, SETTINGS)
    question = conversation.add_question(None, "Repeat it.", SETTINGS)
    reply = Message(chat_id=question.chat_id, parent_id=question.id, role="assistant", status="running")
    dialogue = await engine.dialogue(user, question.chat_id, None, SETTINGS)
    job = Job(engine.loop, user.id, user.store.messages.add(reply))
    turn = Turn(engine, dialogue, job, Order(question, SETTINGS), Writer(user.store, job))

    async def call(times: int) -> None:
        made = Round(calls=[Call(name="repeat_0_0", arguments={"text": "word ", "times": str(times)})])
        reply.rounds = [made]
        await turn._run_calls(made.calls)
        assert made.calls[0].status == "ok", made.calls[0].result

    await report("A call with a repair and a short result (target: under 5 ms)", lambda: call(2))
    await report("The same with a 2 kB result, measured against the window", lambda: call(400))
    await report("Listing 100 tools in 20 unchanged files", lambda: engine.toolbox.offered(user, Settings()))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for file in range(20):
            tools = "".join(TOOL.format(f"{file}_{number}") for number in range(5))
            Path(folder, f"tools_{file}.py").write_text(f"from pannier import tool\n{tools}")
        os.environ.update(PANNIER_HOME=str(Path(folder, "home")), OLLAMA_HOST=ScriptedOllama().url)
        with Engine(Options(plugins=Path(folder))) as engine:
            engine.ready.result()
            until(lambda: not engine.toolbox.problems(), 120)
            engine.run(measure(engine))


if __name__ == "__main__":
    main()
