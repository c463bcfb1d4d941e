import math
import random
import runpy

import pytest

from pannier.tools.plugin import SHIPPED
from pannier.tools.tool import ToolError

calculate = runpy.run_path(str(SHIPPED / "calculator.py"))["calculate"]


def value(expression):
    return calculate(expression).split(" = ")[1].split(" (")[0]


@pytest.mark.parametrize(
    ("expression", "right"),
    {
        "100 / 50% of 10": "20",
        "50% of 2^3 + 1": "5",
        "10 % OF 20% of (40 + 10)": "1",
        "200 * 15%": "30",
        "15% * 200": "30",
        "7%3 + 7 % (1 + 2)": "2",
        "floor(1/3 * 3)": "1",
        "ceil(sqrt(2)^2)": "2",
        "log(1000, 10) // 1": "3",
        "(1/3 * 3) % 1": "0",
        "round(1/3 * 4.5)": "2",
        "sqrt(2)^2 - 2": "0",
        "4 * atan(1)": "3.14159265358979",
        "sin(1000 * pi) + cos(-pi/2) + acos(1)": "0",
        "10^99 + 1 - 10^99": "1",
    }.items(),
)
def test_percentages_bind_tightly_and_rounding_noise_decides_nothing(expression, right):
    assert value(expression) == right


@pytest.mark.parametrize(
    "expression",
    [
        *("15% (200)", "15%(200)", "15% 200", "15% sqrt(4)", "100 + 10%", "2 # 3", "asin(2)"),
        *("15 % (200)", "10^100 + 1 - 10^100", "1 / ln(sin(pi/2))"),
        *("tan(pi/2)", "tan(-3*pi/2)", "tan(asin(1))", "tan(90 * pi / 180)", "1/sin(pi)", "1/(sqrt(2)^2 - 2)"),
    ],
)
def test_what_is_unclear_or_has_no_value_is_refused(expression):
    with pytest.raises(ToolError):
        calculate(expression)


@pytest.mark.parametrize("name", ["sin", "cos", "tan", "asin", "acos", "atan"])
def test_trigonometry_agrees_with_floats(name):
    dice = random.Random(name)
    for power in (-30, -3, 0, 0, 0, 1, 4):
        x = dice.uniform(-1, 1) * 10.0 ** (min(power, 0) if name in ("asin", "acos") else power)
        assert float(value(f"{name}({x!r})")) == pytest.approx(getattr(math, name)(x), rel=1e-9, abs=0)


def test_the_calculator_is_exact_or_says_that_it_rounded(shipped):
    for expression, right in {
        "0.1 + 0.2": "0.3",
        "2 + 3 × 4^2 =": "50",
        "2**100": "1267650600228229401496703205376",
        "17.5% of 2340": "409.5",
        "1/3": "0.333333333333333 (rounded)",
        "-7 % 3": "2",
        "-7 // 2": "-4",
        "round(2.675, 2)": "2.68",
        "sqrt(144) + max(1, 2) + factorial(3)": "20",
        "log(8, 2)": "3 (rounded)",
        "sin(30)": "-0.988031624092862 (rounded, in radians)",
        "log(100)": "4.60517018598809 (rounded, log is to base e)",
        "sin(pi)": "0 (rounded)",
        "2 * pi": "6.28318530717959 (rounded)",
        "7**200": "1.04618382913144e+169 (rounded)",
    }.items():
        assert shipped("calculate", expression=expression).result.split(" = ")[1] == right, expression


def test_the_calculator_refuses_what_is_huge_unclear_or_not_arithmetic(shipped):
    for said, expressions in {
        "too large": ["9**9**9", "factorial(10**9)", "exp(10**9)", "1e999999"],
        "by zero": ["1/0", "5 % 0"],
        "no real value": ["sqrt(-1)", "ln(0)", "0/0"],
        "Use only": ["max(1,000)", "10% + 5", "'a' * 3", "open(1)", "(1).real", "x + 1", "[1]", "sqrt", "", "1 << 9"],
        "1,000 characters": ["1+" * 600 + "1"],
    }.items():
        for expression in expressions:
            assert said in shipped("calculate", expression=expression).result, expression
