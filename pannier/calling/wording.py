"""What guided mode says to the model."""

from pannier.tools.schema import properties
from pannier.tools.tool import Tool

# As earlier turns of the chat, these would turn up in its summary and in answers about what was said.
EXAMPLE = """An example from another chat, which had a tool boat_owner:
User: Who owns the Seagull?
Assistant: [{"name": "boat_owner", "arguments": {"boat": "Seagull"}}]
Result: Ana Ruiz
Assistant: Ana Ruiz owns the Seagull.
User: Thanks, and good evening!
Assistant: Good evening! How can I help?
User: Write one line about a boat.
Assistant: A white sail leans into the wind.
User: Is the Marlin taken?
Assistant: [{"name": "boat_owner", "arguments": {"boat": "Marlin"}}]
Result: Boat not found.
Assistant: The Marlin was not found.
User: What is the longest river in Africa?
Assistant: The Nile.
User: Write Python code that prints 2 + 2.
Assistant: ```python
print(2 + 2)
```
End of the example."""

RULES = """To use tools, reply in this format and with no other text:
[{"name": "tool_name", "arguments": {"parameter": "value"}}]
If a required parameter was not given, ask for it. If no tool is needed, answer the question yourself."""

NO_TOOL = "(No tool is needed for this. Reply in plain words.)"
FROM_RESULTS = "Now answer my question in plain words."


def briefing(tools: str) -> str:
    return f"You have access to the following tools:\n<tools>{tools}</tools>\n\n{RULES}\n\n{EXAMPLE}"


def shortlist(tools: str) -> str:
    return f"These tools may help:\n{tools}"


def ask_for(tool: Tool, names: list[str]) -> str:
    fields = properties(tool.parameters)
    wanted = " ".join(f"{name.replace('_', ' ')}" for name in names if name in fields)
    return f"(I have not given you the {wanted} yet. Ask me for it in one short question.)"
