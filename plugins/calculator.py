"""Arithmetic, which small models get wrong. Decimal numbers keep 0.1 + 0.2 at 0.3 and bound every step."""

import ast
import decimal
import math
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from simpleeval import InvalidExpression, SimpleEval  # type: ignore[import-untyped]

from pannier import ToolError, tool

MAX_LENGTH = 1000
DIGITS = 100
SURE_DIGITS = 90  # of a rounded value; the rest is noise, which must not decide a floor or be divided by
SHOWN_DIGITS = 15
PI = Decimal("3.1415926535897932384626433832795028841971693993751058209749445923078164062862089986280348253421170679")
NUMBER = r"(?<![\w.])(\d+\.?\d*|\.\d+)"
TRAPS = [decimal.Overflow, decimal.Underflow, decimal.DivisionByZero, decimal.InvalidOperation]
# People mean these in two ways, so the result says which was taken.
READINGS = {r"\b(sin|cos|tan)\(-?[\d.]*[1-9][\d.]*\)": "in radians", r"\blog\([^,]*$": "log is to base e"}
SPELLINGS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-", "π": "pi"})


class Share(Decimal):
    """The 50% in "50% of 10". It is joined to the 10 by **, the one operator that binds tightly enough."""


@tool(examples=["What is 17.5% of 2340?"])
def calculate(expression: str) -> str:
    """Works out arithmetic.

    Args:
        expression: Like (2 + 3) * 4 or sqrt(2).
    """
    if len(expression) > MAX_LENGTH:
        raise ToolError(f"An expression can have {MAX_LENGTH:,} characters. Work it out in parts.")
    expression = expression.strip().rstrip("=? ")
    with decimal.localcontext(decimal.Context(DIGITS, Emax=999, Emin=-999, traps=TRAPS)) as context:
        try:
            value = _evaluate(expression)
        except ZeroDivisionError:
            raise ToolError("That divides by zero.") from None
        except (decimal.Overflow, decimal.Underflow, OverflowError):
            raise ToolError("A number in that is too large or too small; the limit is 1,000 digits.") from None
        except (ArithmeticError, ValueError):
            raise ToolError("That has no real value.") from None
        except (SyntaxError, TypeError, KeyError, InvalidExpression, RecursionError, MemoryError):
            raise ToolError(
                f"Use only numbers without commas or units, + - * / ** ( ), pi, e and {', '.join(FUNCTIONS)}."
            ) from None
        rounded = context.flags[decimal.Inexact]
        if rounded:
            context.prec = max(SHOWN_DIGITS, value.adjusted() + 3) if value.adjusted() < 30 else SHOWN_DIGITS
        value = (value + 0).normalize()
    notes = ["rounded"] * rounded + [note for form, note in READINGS.items() if re.search(form, expression)]
    shown = f"{expression} = {value:{'f' if -20 < value.adjusted() < context.prec else 'e'}}"
    return f"{shown} ({', '.join(notes)})" if notes else shown


def _evaluate(expression: str) -> Decimal:
    text = " ".join(expression.translate(SPELLINGS).split())
    text = re.sub(rf"(?i){NUMBER} ?% ?of\b", r"_share(\1) **", text)
    text = re.sub(rf"(?<=\*) ?{NUMBER} ?%(?= ?(?:\)|$))|{NUMBER} ?%(?= ?\*)", r"(\1\2 / 100)", text)
    # max(1,000), 10% + 5 and 15% (200) would be misread, and Python ignores what follows a #.
    if re.search(r"(?<![\d.])\d{1,3},\d{3}(?!\d)|% ?[-+]|\S%[ (a-z]|% ?\([\d.]+\)|#", text):
        raise SyntaxError
    functions = FUNCTIONS | {"_share": lambda percent: Share(percent / 100)}
    evaluator = SimpleEval(operators=OPERATORS, functions=functions, names=_constant)
    allowed = (ast.BinOp, ast.UnaryOp, ast.Call, ast.Name)
    evaluator.nodes = {kind: evaluator.nodes[kind] for kind in allowed}
    evaluator.nodes[ast.Constant] = lambda node: +_number(ast.get_source_segment(text, node) or "")
    value = evaluator.eval(text, ast.parse(text, mode="eval").body)
    if not isinstance(value, Decimal):
        raise TypeError
    if not value.is_finite():
        raise ValueError
    return value


def _constant(node: ast.Name) -> Decimal:
    return {"pi": lambda: +PI, "e": Decimal(1).exp}[node.id]()


def _number(text: str) -> Decimal:
    if not re.fullmatch(r"[\d_.]+(e[+-]?\d+)?", text, re.IGNORECASE):
        raise SyntaxError
    return Decimal(text)


def _sure(value: Decimal) -> Decimal:
    return decimal.Context(SURE_DIGITS).plus(value) if decimal.getcontext().flags[decimal.Inexact] else value


def _add(left: Decimal, right: Decimal) -> Decimal:
    if _sure(left) != -_sure(right):
        return left + right
    if decimal.getcontext().flags[decimal.Inexact] and left.adjusted() > SURE_DIGITS - 2 * SHOWN_DIGITS:
        raise ToolError(f"That difference is lost in rounding to {SURE_DIGITS} digits.")
    return Decimal(0)


def _ln(number: Decimal) -> Decimal:
    return Decimal(0) if _sure(number) == 1 else number.ln()


def _sin(angle: Decimal) -> Decimal:
    """In a float, cos(pi / 2) is not 0, and so tan(pi / 2) would have a value."""
    if abs(angle) > 10**6:
        raise ToolError("An angle can be up to a million radians.")
    if not angle or not _sure(angle / PI) % 1:
        return Decimal(0)
    total = term = angle = angle % (2 * PI)
    for n in range(2, 160, 2):
        term *= -angle * angle / (n * (n + 1))
        total += term
        if term.adjusted() < total.adjusted() - DIGITS:
            break
    return total


def _cos(angle: Decimal) -> Decimal:
    return _sin(_add(angle, PI / 2)) if angle else Decimal(1)


def _tan(angle: Decimal) -> Decimal:
    if not (cosine := _cos(angle)):
        raise ValueError
    return _sin(angle) / cosine


def _atan(slope: Decimal) -> Decimal:
    angle = Decimal(math.atan(slope))
    for _ in range(2):  # each step triples the digits that are right
        sine, cosine = _sin(angle), _cos(angle)
        angle -= (sine - slope * cosine) / (cosine + slope * sine)
    return angle


def _asin(sine: Decimal) -> Decimal:
    return 2 * _atan(sine / (1 + _add(Decimal(1), -sine * sine).sqrt()))


def _factorial(number: Decimal) -> Decimal:
    if number > 1000:
        raise OverflowError
    if _sure(number) % 1:
        raise ValueError
    return +Decimal(math.factorial(round(number)))


def _floor(number: Decimal) -> Decimal:
    return _sure(number).to_integral_value(decimal.ROUND_FLOOR)


def _remainder(left: Decimal, right: Decimal) -> Decimal:
    if not right:
        raise ZeroDivisionError
    if left.adjusted() >= DIGITS:
        raise ToolError(f"A remainder needs numbers of at most {DIGITS} digits.")
    return (_sure(left) % right + right) % right  # Decimal's own takes the sign of the left side


OPERATORS: dict[Any, Callable[..., Decimal]] = {
    ast.Add: _add,
    ast.Sub: lambda left, right: _add(left, -right),
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: lambda left, right: _floor(left / right),
    ast.Mod: _remainder,
    ast.Pow: lambda left, right: left * right if isinstance(left, Share) else left**right,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": Decimal.sqrt,
    "abs": abs,
    "round": lambda x, places=0: _sure(x).scaleb(places).to_integral_value(decimal.ROUND_HALF_UP).scaleb(-places),
    "floor": _floor,
    "ceil": lambda x: -_floor(-x),
    "min": min,
    "max": max,
    "exp": Decimal.exp,
    "ln": _ln,
    "log": lambda x, base=None: _ln(x) / _ln(base) if base is not None else _ln(x),
    "log2": lambda x: _ln(x) / Decimal(2).ln(),
    "log10": lambda x: _sure(x).log10(),
    "factorial": _factorial,
    "sin": _sin,
    "cos": _cos,
    "tan": _tan,
    "asin": _asin,
    "acos": lambda x: _add(PI / 2, -_asin(x)),
    "atan": _atan,
}
