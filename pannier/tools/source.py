"""What can be told of a plugin from its text, without running it."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pannier.tools.settings import Setting

# Calls that only build a value from their arguments.
_PURE = {
    *("tool", "Field", "dataclass", "field", "cache", "lru_cache", "TypeVar", "compile", "escape", "Decimal"),
    *("contextmanager", "timedelta", "dict", "frozenset", "list", "range", "set", "str", "tuple", "join", "split"),
    *("ip_network", "maketrans"),
}
_KNOWN_MODULES = {*sys.stdlib_module_names, "pannier", "httpx", "pydantic", "simpleeval"}


class Source:
    def __init__(self, path: Path) -> None:
        self.path, self.data = path, b""
        self.problem: Exception | None = None
        self._tree = ast.Module([], [])
        try:
            self.data = path.read_bytes()
            self._tree = ast.parse(self.data, path)
        except (OSError, SyntaxError, ValueError, RecursionError, MemoryError) as error:
            self.problem = error
        nodes = list(ast.walk(self._tree))
        self.imports = {name for node in nodes for name in _imported(node)}
        self.settings = [found for node in nodes if (found := _setting(node))]

    @property
    def only_defines(self) -> bool:
        """Tells whether loading the file has no effect, and gives the same tools wherever and whenever it is done."""
        return all(map(_is_pure, _run_at_import(self._tree)))


def _imported(node: ast.AST) -> list[str]:
    names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
    names += [node.module or ""] if isinstance(node, ast.ImportFrom) else []
    return [name.partition(".")[0] for name in names]


def _name(node: ast.AST) -> str:
    return getattr(node, "id", "") or getattr(node, "attr", "")


def _setting(node: ast.AST) -> Setting | None:
    """Reads a call whose arguments are written out. Any other is learnt of when it runs."""
    if isinstance(node, ast.Call) and _name(node.func) == "setting":
        with suppress(ValueError, TypeError):
            named = {str(one.arg): ast.literal_eval(one.value) for one in node.keywords}
            found = Setting(*map(ast.literal_eval, node.args), **named)
            return found if isinstance(found.name, str) else None
    return None


def _run_at_import(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    for child in ast.iter_child_nodes(node):
        if not (is_function and isinstance(child, ast.stmt)) and not isinstance(child, ast.Lambda):
            yield from _run_at_import(child)


def _is_pure(node: ast.AST) -> bool:
    decorators = [one for one in getattr(node, "decorator_list", ()) if not isinstance(one, ast.Call)]
    called = [node.func] if isinstance(node, ast.Call) else decorators
    is_known = _KNOWN_MODULES.issuperset(_imported(node)) and _PURE.issuperset(map(_name, called))
    return is_known and _name(node) != "environ"
