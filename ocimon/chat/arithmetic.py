"""This module works out a model's sums over the figures of facts, and words each with all that went in."""

import ast
import math
import operator
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ocimon.chat.evidence import Entry
from ocimon.core.i18n import _
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.numbers import format_value

_LONGEST = 200
_OPERATIONS = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("\N{MINUS SIGN}", operator.sub),
    ast.Mult: ("\N{MULTIPLICATION SIGN}", operator.mul),
    ast.Div: ("\N{DIVISION SIGN}", operator.truediv),
}
_UNIT = re.compile(r"%|[^\W\d]{1,8}(?:[-/ ][^\W\d]{1,8}){0,2}")
_CURRENCY = re.compile("[A-Z]{3}")
_POINTS = "points"
"""This is the unit of a difference between percentages."""


class BadSum(Exception):
    """The message is for the model."""


@dataclass(frozen=True)
class Quantity:
    value: float
    unit: str | None
    """It is None for a number that the model wrote, which takes the unit of what it meets."""
    words: str
    sources: tuple[Entry, ...] = ()

    @property
    def amount(self) -> str:
        if self.unit in ("%", "B/s", "ops/s"):
            return format_value(self.value, self.unit)  # type: ignore[arg-type]
        decimals = 0 if abs(self.value) >= 1000 else 1 if abs(self.value) >= 10 else 2
        number = f"{self.value:z,.{decimals}f}"
        number = number.rstrip("0").rstrip(".") if decimals else number
        if self.unit == _POINTS:
            return _("{number} points", number=number)
        return f"{number} {self.unit or ''}".strip()


def calculate(expression: str, entries: Mapping[str, Entry]) -> Quantity:
    """The result's words are a whole equation, so they are true whatever the model meant by it."""
    try:
        if len(expression) > _LONGEST:
            raise BadSum(f"is longer than {_LONGEST} characters")
        terms, _as, unit = expression.partition(" as ")
        total = _evaluate(ast.parse(terms.strip().lower(), mode="eval").body, entries)
    except (SyntaxError, ValueError):
        raise BadSum("is neither a fact's number nor a sum") from None
    except ArithmeticError:
        raise BadSum("divides by zero") from None
    if not total.sources or not math.isfinite(total.value):
        raise BadSum("uses no fact")
    unit = unit.strip()
    if _UNIT.fullmatch(unit) and not total.unit:
        total = replace(total, unit=unit)
    equation = _("{terms} = {total}.", terms=total.words, total=total.amount)
    name = total.sources[0].fact.about
    return replace(total, words=equation if name and equation.startswith(name) else capitalized(equation))


def _evaluate(node: ast.expr, entries: Mapping[str, Entry]) -> Quantity:
    match node:
        case ast.Constant(value=int() | float() as number):
            return Quantity(number, None, f"{number:,g}")
        case ast.Name(id=fact):
            return _figure(fact, "", entries)
        case ast.Attribute(value=ast.Name(id=fact), attr=key):
            return _figure(fact, key, entries)
        case ast.BinOp(op=operation) if type(operation) in _OPERATIONS:
            left, right = _evaluate(node.left, entries), _evaluate(node.right, entries)
            sign, apply = _OPERATIONS[type(operation)]
            words = f" {sign} ".join(_bracketed(node, left, right))
            unit = _unit(operation, left, right)
            return Quantity(apply(left.value, right.value), unit, words, left.sources + right.sources)
    raise BadSum("may use only + - * / and brackets")


def _figure(fact: str, key: str, entries: Mapping[str, Entry]) -> Quantity:
    """Without a key it is the fact's first figure."""
    if fact not in entries:
        raise BadSum(f"needs {fact}, which you were not shown")
    entry = entries[fact]
    figures = entry.fact.figures
    figure = figures.get(key or next(iter(figures), ""))
    if figure is None:
        raise BadSum(f"needs one of the figures of {fact}: {', '.join(entry.fact.figures) or 'it has none'}")
    title, about = figure.title, entry.fact.about
    title = _("{metric} of {label}", metric=title, label=about) if about else title
    amount = Quantity(figure.value, figure.unit, "").amount
    return Quantity(figure.value, figure.unit, _("{title} [{amount}]", title=title, amount=amount), (entry,))


def _bracketed(node: ast.BinOp, left: Quantity, right: Quantity) -> Iterator[str]:
    for child, quantity in ((node.left, left), (node.right, right)):
        is_a_run = child is node.left and isinstance(child, ast.BinOp) and type(child.op) is type(node.op)
        yield f"({quantity.words})" if isinstance(child, ast.BinOp) and not is_a_run else quantity.words


def _unit(operation: ast.operator, left: Quantity, right: Quantity) -> str | None:
    """Scaling loses a unit, since twice the OCPUs may be vCPUs, and a sixtieth of the minutes hours."""
    units = [unit for unit in (left.unit, right.unit) if unit is not None]
    if not units:
        return None
    if isinstance(operation, ast.Add | ast.Sub):
        if "" in units:
            return ""
        if len({"%" if unit == _POINTS else unit for unit in units}) > 1:
            raise BadSum("adds figures of different units")
        return _POINTS if isinstance(operation, ast.Sub) and units == ["%", "%"] else units[0]
    is_money = len(units) == 1 and _CURRENCY.fullmatch(units[0])
    if isinstance(operation, ast.Div):
        return left.unit if right.unit is None and (left.unit == "%" or is_money) else ""
    if units == [""] and 100 in (left.value, right.value):
        return "%"
    return units[0] if is_money else ""
