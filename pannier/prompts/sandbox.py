"""The part of Jinja that a template may use. It has no calls, attributes or arithmetic, so its work is bounded."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import jinja2
from jinja2 import meta, nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from pannier.core.errors import PannierError

MAX_TEMPLATE_CHARACTERS = 20_000
MAX_OUTPUT_CHARACTERS = 1_100_000
MAX_SECONDS = 1
_DEADLINE = "the deadline"  # no template can name a variable with a space in it

_TEXT_FILTERS: dict[str, Callable[[str], str]] = {
    "upper": str.upper,
    "lower": str.lower,
    "title": str.title,
    "capitalize": str.capitalize,
    "trim": str.strip,
}
_ALLOWED = (
    *(nodes.Output, nodes.TemplateData, nodes.Name, nodes.Const, nodes.Filter, nodes.If, nodes.For),
    *(nodes.CondExpr, nodes.Compare, nodes.Operand, nodes.And, nodes.Or, nodes.Not),
)
_LANGUAGE = (
    "use {{ variable }}, {% if %}, {% for line in variable | lines %} "
    f"and the filters default, {', '.join(_TEXT_FILTERS)}"
)


def _check_time(context: Context) -> None:
    if time.thread_time() > context[_DEADLINE]:
        raise PannierError(f"The template ran for over {MAX_SECONDS} second; take a loop out of it.")


def _timed(change: Callable[[str], str]) -> Callable[[Context, object], str]:
    @jinja2.pass_context
    def apply(context: Context, value: object) -> str:
        _check_time(context)
        return change(str(value))

    return apply


@jinja2.pass_context
def _lines(context: Context, value: object) -> Iterator[str]:
    for line in str(value).splitlines():
        _check_time(context)
        if line.strip():
            yield line.strip()


_ENVIRONMENT = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
_ENVIRONMENT.globals.clear()
_ENVIRONMENT.filters = {name: _timed(change) for name, change in _TEXT_FILTERS.items()}
_ENVIRONMENT.filters |= {"lines": _lines, "default": lambda value, fallback: value or fallback}


@dataclass(frozen=True)
class Variable:
    name: str
    default: str = ""
    required: bool = True


@dataclass(frozen=True)
class Compiled:
    template: jinja2.Template
    variables: tuple[Variable, ...]  # in the order of first use

    def render(self, values: dict[str, str]) -> str:
        given = {variable.name: values.get(variable.name, "") for variable in self.variables}
        pieces, size = [], 0
        try:
            for piece in self.template.generate(given | {_DEADLINE: time.thread_time() + MAX_SECONDS}):
                pieces.append(piece)
                size += len(piece)
                if size > MAX_OUTPUT_CHARACTERS:
                    raise PannierError(f"The template makes over {MAX_OUTPUT_CHARACTERS:,} characters; shorten it.")
        except (TypeError, ValueError, jinja2.TemplateError) as error:
            raise PannierError(
                f"The template failed ({error}); every variable is text, so treat it as such."
            ) from error
        return "".join(pieces)


@lru_cache(maxsize=128)
def compile_template(source: str, label: str) -> Compiled:
    if len(source) > MAX_TEMPLATE_CHARACTERS:
        raise PannierError(f"{label} is over {MAX_TEMPLATE_CHARACTERS:,} characters; shorten it.")
    try:
        tree = _ENVIRONMENT.parse(source)
        _check(tree)
        return Compiled(_ENVIRONMENT.from_string(source), _variables(tree))
    except jinja2.TemplateSyntaxError as error:
        problem = (error.message or "this cannot be read").rstrip(".")
        raise PannierError(f"{label}, line {error.lineno}: {problem}; {_LANGUAGE}.") from error
    except (RecursionError, SyntaxError) as error:
        raise PannierError(f"{label} is nested too deeply; simplify it.") from error


def _check(parent: nodes.Node) -> None:
    for node in parent.iter_child_nodes():
        if problem := _problem(node, parent):
            raise jinja2.TemplateSyntaxError(problem, node.lineno or parent.lineno)
        _check(node)


def _problem(node: nodes.Node, parent: nodes.Node) -> str:
    if not isinstance(node, _ALLOWED) or (isinstance(node, nodes.Name) and node.name in ("self", "loop")):
        return "a template cannot do this"
    is_looped = isinstance(parent, nodes.For) and node is parent.iter
    if is_looped != (isinstance(node, nodes.Filter) and node.name == "lines"):
        return "a loop goes over `| lines`, and nothing else does"
    if isinstance(node, nodes.Filter):
        if node.name not in _ENVIRONMENT.filters:
            return f"there is no filter {node.name}"
        if len(node.args) != (node.name == "default") or node.dyn_args or node.dyn_kwargs:
            return f"the filter {node.name} takes {'one value' if node.name == 'default' else 'no value'}"
    return ""


def _variables(tree: nodes.Template) -> tuple[Variable, ...]:
    """A variable is optional if it has a default or the template tests it."""
    free = meta.find_undeclared_variables(tree)
    names = dict.fromkeys(node.name for node in tree.find_all(nodes.Name) if node.name in free)
    defaults: dict[str, Any] = {
        node.node.name: getattr(node.args[0], "value", "")
        for node in tree.find_all(nodes.Filter)
        if node.name == "default" and isinstance(node.node, nodes.Name)
    }
    tests = [node.test for node in tree.find_all((nodes.If, nodes.CondExpr))]  # type: ignore[attr-defined]
    tested = {
        node.name for test in tests for node in (test, *test.find_all(nodes.Name)) if isinstance(node, nodes.Name)
    }
    return tuple(Variable(name, str(defaults.get(name, "")), name not in {*defaults, *tested}) for name in names)
