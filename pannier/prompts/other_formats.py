"""Presets from an Ollama Modelfile or a .prompty file, and a preset as a Modelfile."""

import re
from pathlib import PurePath
from typing import Any

import yaml

from pannier.core.errors import PannierError
from pannier.core.text import shorten
from pannier.prompts.named_files import text_of
from pannier.prompts.presets import PRESETS, Preset, parse_preset
from pannier.store.user import User

# Quoted text ends at the first closing quote that ends a line.
_INSTRUCTION = re.compile(
    r'\s*(?:#.*|(?P<word>(?:parameter|message)[ \t]+\w+|[a-z]+)[ \t]+(?:"""(?P<long>(?s:.*?))"""|'
    r'"(?!"")(?P<short>(?s:.*?))"|(?P<bare>[^"\s](?:.*\S)?)))[ \t]*$',
    re.I | re.M,
)
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.S | re.M)
_ROLE = re.compile(r"^[ \t#]*(system|developer|user|assistant)(?:\[.*\])?[ \t]*:[ \t]*$", re.I | re.M)
_HISTORY = re.compile(
    r"\{%-? *for [^%]*%\}(?=(?:(?!\{%).)*?(?:\.role|^user:))(?:(?!\{%-? *for ).)*?\{%-? *endfor *-?%\}", re.S | re.M
)
_VARIABLE = re.compile(r"\{\{\s*([\w.]+)\s*\}\}")
_CODE = re.compile(r"\{[{%#]")
_QUESTIONS = ("message", "question", "query", "input", "prompt")
_PARAMETERS = {"temperature": "temperature", "topp": "top_p"} | dict.fromkeys(
    ("numpredict", "maxtokens", "maxoutputtokens", "maxcompletiontokens"), "max_tokens"
)


def import_preset(user: User, file_name: str, data: bytes) -> tuple[str, list[str]]:
    """Adds a preset beside the others. Returns its name, and a sentence on each thing that did not come as it was."""
    text, notes = text_of(data, file_name), list[str]()
    if re.search(r"(?im)^[^\w\n]*pannier[_ -]preset\W*:", text):
        preset = parse_preset(text, file_name)
        if preset.library:
            notes.append("Its library was left out, as a file from elsewhere may not name a folder here.")
            text = preset.changed(library="").text()
    elif (front := _FRONT_MATTER.match(text)) or file_name.lower().endswith(".prompty"):
        head, body = (front[1], text[front.end() :]) if front else ("", text)
        text = _from_prompty(head, body, file_name, notes).text()
    elif re.search(r"(?im)^[ \t]*(from|system|parameter)[ \t]", text):
        text = _from_modelfile(text, file_name, notes).text()
    else:
        raise PannierError(f"{file_name} is not a preset, a Modelfile or a .prompty file; choose one that is.")
    stem = PurePath(file_name).stem if PurePath(file_name).stem.lower() != "modelfile" else file_name[10:]
    name = PRESETS.free_name(user, stem or "modelfile")
    PRESETS.write(user, name, text)
    return name, notes


def _preset(turns: list[tuple[str, str]], parameters: dict[str, Any], lost: list[str], notes: list[str]) -> Preset:
    system = [text for role, text in turns if role in ("system", "developer")]
    if examples := [f"{role.capitalize()}: {text}" for role, text in turns if role in ("user", "assistant")]:
        system.append("\n".join(["Examples:", *examples]))
        notes.append("Its example messages are now at the end of the system prompt.")
    preset = Preset(system="\n\n".join(system))
    for name, value in parameters.items():
        try:
            preset = preset.changed(**{_PARAMETERS[str(name).lower().replace("_", "")]: value})
        except (KeyError, PannierError):
            lost.append(str(name))
    if lost:
        notes.append(f"A preset has no place for: {', '.join(dict.fromkeys(lost))}.")
    return preset


def _from_modelfile(text: str, label: str, notes: list[str]) -> Preset:
    turns, parameters, lost, model, at = list[tuple[str, str]](), {}, [], "", 0
    end = len(text.rstrip())
    while at < end:
        if not (found := _INSTRUCTION.match(text, at)):
            line = text.count("\n", 0, len(text) - len(text[at:].lstrip())) + 1
            raise PannierError(f"{label}, line {line}: this is no instruction, or its quote is not closed; correct it.")
        at, value = found.end(), (found["long"] or found["short"] or found["bare"] or "").strip()
        match (found["word"] or "").lower().split():
            case ["from"] if not re.search(r"^[./~]|\\|\.(gguf|bin|safetensors)$", value, re.I):
                model = value
            case ["system"]:
                turns = [("system", value), *(turn for turn in turns if turn[0] != "system")]
            case ["message", role]:
                turns.append((role, value))
            case ["parameter", name]:
                parameters[name] = value
            case [word]:
                lost.append("FROM with a file" if word == "from" else word.upper())
    return _preset(turns, parameters, lost, notes).changed(model=model)


def _from_prompty(front: str, body: str, label: str, notes: list[str]) -> Preset:
    try:
        about = yaml.safe_load(front) or {}
        model = about["model"] if isinstance(about.get("model"), dict) else {}
        parameters, values = dict(model.get("parameters") or model.get("options") or {}), _input_values(about)
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise PannierError(f"The head of {label} cannot be read ({shorten(str(error), 120)}); correct it.") from error
    pieces = _ROLE.split("system:\n" + _HISTORY.sub("", body))  # a chat brings its own history
    turns = [
        (role.lower(), text.strip()) for role, text in zip(pieces[1::2], pieces[2::2], strict=True) if text.strip()
    ]
    asked = turns.pop()[1] if turns and turns[-1][0] == "user" else ""
    names = _VARIABLE.findall(asked)
    typed = next((name for name in _QUESTIONS if name in (names or _VARIABLE.findall(body))), [None, *names][-1])
    others: dict[str, None] = {}

    def filled(text: str) -> str:
        others.update(dict.fromkeys(name for name in _VARIABLE.findall(text) if name != typed))
        return _VARIABLE.sub(
            lambda one: "the user's message" if one[1] == typed else values.get(one[1], f"[{one[1]}]"), text
        )

    around = [filled(part) for part in re.split(rf"\{{\{{\s*{re.escape(typed or '?')}\s*\}}\}}", asked)]
    if asked and not names:
        around = [f"{around[0]}\n\n", ""]
    turns = [(role, filled(text)) for role, text in turns]
    if others:
        notes.append(f"The inputs {', '.join(others)} are now fixed text, from their defaults or samples; check them.")
    if any(map(_CODE.search, [*around, *(text for _, text in turns)])):
        notes.append("It holds template code, which is now plain text; edit that out.")
    template = "{{ message }}".join(f"{{% raw %}}{one}{{% endraw %}}" if _CODE.search(one) else one for one in around)
    lost = [name for name in ("model", "tools", "outputs") if about.get(name)]
    return _preset(
        turns, parameters, [name.replace("model", "the model's connection") for name in lost], notes
    ).changed(
        description=about["description"].strip() if isinstance(about.get("description"), str) else "",
        template=template if any(around) else "",
    )


def _input_values(about: dict[str, Any]) -> dict[str, str]:
    """The format has had three ways to give inputs: a sample, a mapping and a list."""
    given = about.get("inputs") or {}
    inputs = given if isinstance(given, dict) else {one["name"]: one for one in given if isinstance(one, dict)}
    values = dict(about["sample"]) if isinstance(about.get("sample"), dict) else {}
    for name, one in inputs.items():
        value = one.get("default", one.get("sample", one.get("example"))) if isinstance(one, dict) else one
        values[name] = values.get(name) if value is None else value
    return {name: str(value) for name, value in values.items() if isinstance(value, str | int | float)}


def to_modelfile(preset: Preset, model: str) -> str:
    """`model` is built on if the preset names none."""
    held = {"message template": preset.template, "tools": preset.tools, "output schema": preset.output_schema}
    lost = [name for name, value in (held | {"library": preset.library}).items() if value]
    lines = [f"# A Modelfile has no place for the preset's {', '.join(lost)}."] if lost else []
    lines.append(f"FROM {shorten(preset.model or model, 200)}")
    numbers = {"temperature": preset.temperature, "top_p": preset.top_p, "num_predict": preset.max_tokens}
    lines += [f"PARAMETER {name} {value}" for name, value in numbers.items()]
    # The format has no escapes, and three quotes at the end of a line would close the text.
    system = re.sub(r'"""(?=\s*$)', "'''", preset.system, flags=re.M)
    return "\n".join([*lines, *([f'SYSTEM """{system}"""'] if system else []), ""])
