"""Arithmetic on whole numbers and flags, in which numba would differ from Python in silence."""

import operator
from typing import Any

from numba import types

from synaplug.machine.internals import TypingError

_FRACTION = "operands of ** are whole numbers, and the power is negative. Write 2.0 ** n, not 2."
_FLAGS = "operands of + are both true or false, which NumPy does not count. Write int(a) + b."


def _check_power(power: int) -> None:
    if power < 0:
        raise ValueError(_FRACTION)


def _check_powers(powers: Any) -> None:
    if powers.size and powers.min() < 0:
        raise ValueError(_FRACTION)


def guard(value: Any, left: Any, right: Any, known: Any) -> Any:
    """What must check the right operand of a binary step, if anything. Some steps never compile.

    `left` and `right` are the types of the operands, and `known` is the right one if constant.
    """
    if value.fn in (operator.add, operator.iadd) and left == right == types.boolean:
        raise TypingError(_FLAGS, value.loc)
    are_whole = all(isinstance(getattr(one, "dtype", one), types.Integer) for one in (left, right))
    if value.fn not in (operator.pow, operator.ipow) or not are_whole:
        return None
    if known is None:
        return _check_powers if isinstance(right, types.Array) else _check_power
    if known < 0:
        raise TypingError(_FRACTION, value.loc)
    return None
