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
SHOWN_DIGITS = 15
TRAPS = [decimal.Overflow, decimal.Underflow, decimal.DivisionByZero, decimal.InvalidOperation]
SPELLINGS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-", "π": "pi"})


@tool(examples=["What is 17.5% of 2340?"])
def calculate(expression: str) -> str:
    """Works out arithmetic.

    Args:
        expression: Like (2 + 3) * 4 or sqrt(2).
    """
    if len(expression) > MAX_LENGTH:
        raise ToolError(f"An expression can have {MAX_LENGTH:,} characters. Work it out in parts.")
    expression = expression.strip().rstrip("= ")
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
    return f"{expression} = {value:{'f' if -20 < value.adjusted() < context.prec else 'e'}}{' (rounded)' * rounded}"


def _evaluate(expression: str) -> Decimal:
    text = " ".join(expression.translate(SPELLINGS).split())
    text = re.sub(r"(\d+\.?\d*|\.\d+) ?% ?of\b", r"(\1 / 100) *", text)
    if re.search(r"(?<![\d.])\d{1,3},\d{3}(?!\d)|% ?[-+]", text):  # max(1,000) or 10% + 5 would be misread
        raise SyntaxError
    evaluator = SimpleEval(operators=OPERATORS, functions=FUNCTIONS, names=_constant)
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
    value = {"pi": "3.14159265358979323846264338327950288", "e": "2.71828182845904523536028747135266250"}[node.id]
    decimal.getcontext().flags[decimal.Inexact] = True
    return Decimal(value)


def _number(text: str) -> Decimal:
    if not re.fullmatch(r"[\d_.]+(e[+-]?\d+)?", text, re.IGNORECASE):
        raise SyntaxError
    return Decimal(text)


def _through_float(function: Callable[..., float]) -> Callable[..., Decimal]:
    def apply(value: Decimal) -> Decimal:
        if abs(value) > 10**6:  # a float would lose the digits that matter
            raise ToolError(f"{function.__name__} takes numbers up to a million.")
        result = round(function(value), 12) if abs(value) > 0.001 else function(value)
        decimal.getcontext().flags[decimal.Inexact] |= not result.is_integer()
        return Decimal(repr(result))

    return apply


def _factorial(number: Decimal) -> Decimal:
    if number > 1000:
        raise OverflowError
    if number % 1:
        raise ValueError
    return +Decimal(math.factorial(int(number)))


def _floor(number: Decimal) -> Decimal:
    return number.to_integral_value(decimal.ROUND_FLOOR)


def _remainder(left: Decimal, right: Decimal) -> Decimal:
    if not right:
        raise ZeroDivisionError
    if left.adjusted() >= DIGITS:
        raise ToolError(f"A remainder needs numbers of at most {DIGITS} digits.")
    return (left % right + right) % right  # Decimal's own takes the sign of the left side


OPERATORS: dict[Any, Callable[..., Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: lambda left, right: _floor(left / right),
    ast.Mod: _remainder,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": Decimal.sqrt,
    "abs": abs,
    "round": lambda x, places=0: x.scaleb(places).to_integral_value(decimal.ROUND_HALF_UP).scaleb(-places),
    "floor": _floor,
    "ceil": lambda x: -_floor(-x),
    "min": min,
    "max": max,
    "exp": Decimal.exp,
    "ln": Decimal.ln,
    "log": lambda x, base=None: x.ln() / base.ln() if base is not None else x.ln(),
    "log2": lambda x: x.ln() / Decimal(2).ln(),
    "log10": Decimal.log10,
    "factorial": _factorial,
    **{name: _through_float(getattr(math, name)) for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
}
