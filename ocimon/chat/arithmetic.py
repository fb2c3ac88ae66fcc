"""This module works out a model's sums over the figures of facts, and words each with all that went in."""

import ast
import math
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass

from ocimon.chat.commentary import remarks
from ocimon.chat.evidence import Entry, Evidence
from ocimon.core.i18n import _, listed, sentences
from ocimon.tools.kit.numbers import format_value
from ocimon.tools.kit.result import Figure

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
class _Quantity:
    value: float
    unit: str | None
    """It is None for a number that the model wrote, which takes the unit of what it meets."""
    words: str
    """These have `{}` for each of the figures."""
    figures: tuple[tuple[Entry, Figure], ...] = ()


def calculate(expression: str, evidence: Evidence) -> tuple[str, list[Entry]]:
    """This returns a whole equation, which is true whatever the model meant by it, and the facts in it."""
    if len(expression) > _LONGEST:
        raise BadSum(f"is longer than {_LONGEST} characters")
    terms, _as, named = (part.strip() for part in expression.partition(" as "))
    try:
        total = _evaluate(ast.parse(terms.lower(), mode="eval").body, evidence.entries)
    except (SyntaxError, ValueError):
        raise BadSum("is neither a fact's number nor a sum") from None
    except ArithmeticError:
        raise BadSum("divides by zero") from None
    if not total.figures or not math.isfinite(total.value):
        raise BadSum("uses no fact")
    unit, label = total.unit or "", ""
    # The model may name a unit that code cannot tell, or go on from code's: "USD a year".
    if _UNIT.fullmatch(named):
        unit = named if named.startswith(unit) else unit
    elif (remark := next(remarks(named, "next_steps", evidence, ""), None)) and not remark.fault:
        label = remark.text
    return _equation(total, unit, label), [entry for entry, _figure in total.figures]


def _equation(total: _Quantity, unit: str, label: str) -> str:
    """A subject or a title that all the figures share is said once, after the equation."""
    names = [(entry.fact.about, figure.title) for entry, figure in total.figures]
    shared = [first for first, *others in zip(*names, strict=True) if first and set(others) <= {first}]
    terms = []
    for name, (_entry, figure) in zip(names, total.figures, strict=True):
        own = listed(part for part in name if part and part not in shared)
        amount = _amount(figure.value, figure.unit)
        terms.append(_("{amount} [{name}]", amount=amount, name=own) if own else amount)
    return sentences(
        _('The model calls this "{label}":', label=label) if label else "",
        _("{terms} = {total}.", terms=total.words.format(*terms), total=_amount(total.value, unit)),
        _("From: {figures}.", figures=listed(shared)) if shared else "",
    )


def _amount(value: float, unit: str) -> str:
    if unit in ("%", "B/s", "ops/s"):
        return format_value(value, unit)  # type: ignore[arg-type]
    decimals = 0 if abs(value) >= 1000 else 1 if abs(value) >= 10 else 2
    number = f"{value:z,.{decimals}f}"
    number = number.rstrip("0").rstrip(".") if decimals else number
    return _("{number} points", number=number) if unit == _POINTS else f"{number} {unit}".strip()


def _evaluate(node: ast.expr, entries: Mapping[str, Entry]) -> _Quantity:
    match node:
        case ast.Constant(value=int() | float() as number):
            return _Quantity(number, None, f"{number:,g}")
        case ast.Name(id=fact):
            return _figure(fact, "", entries)
        case ast.Attribute(value=ast.Name(id=fact), attr=key):
            return _figure(fact, key, entries)
        case ast.BinOp(op=operation) if type(operation) in _OPERATIONS:
            left, right = _evaluate(node.left, entries), _evaluate(node.right, entries)
            sign, apply = _OPERATIONS[type(operation)]
            first = f"({left.words})" if _needs_brackets(node.left, operation) else left.words
            second = f"({right.words})" if isinstance(node.right, ast.BinOp) else right.words
            value, unit = apply(left.value, right.value), _unit(operation, left, right)
            return _Quantity(value, unit, f"{first} {sign} {second}", left.figures + right.figures)
    raise BadSum("may use only + - * / and brackets")


def _needs_brackets(left: ast.expr, operation: ast.operator) -> bool:
    adds = isinstance(left, ast.BinOp) and isinstance(left.op, ast.Add | ast.Sub)
    return adds and isinstance(operation, ast.Mult | ast.Div)


def _figure(fact: str, key: str, entries: Mapping[str, Entry]) -> _Quantity:
    """Without a key it is the fact's first figure."""
    if fact not in entries:
        raise BadSum(f"needs {fact}, which you were not shown")
    figures = entries[fact].fact.figures
    figure = figures.get(key or next(iter(figures), ""))
    if figure is None:
        raise BadSum(f"needs one of the figures of {fact}: {', '.join(figures) or 'it has none'}")
    return _Quantity(figure.value, figure.unit, "{}", ((entries[fact], figure),))


def _unit(operation: ast.operator, left: _Quantity, right: _Quantity) -> str | None:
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
