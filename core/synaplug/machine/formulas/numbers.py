"""Arithmetic on whole numbers and flags, in which numba would differ from Python in silence."""

import operator
from typing import Any

import numpy as np
from numba import types

from synaplug.machine.internals import TypingError

POWERS = (operator.pow, operator.ipow, pow, np.power)
_FRACTION = "operands of a negative power are both whole numbers. Make one a float: 2.0 ** n."
_INVERSE = "operands of ~ must be arrays or whole numbers. Of one condition, write `not a`."
_FLAGS = "operands of + are both true or false, which NumPy does not count. Write int(a) + b."


def _check_power(power: int) -> None:
    if power < 0:
        raise ValueError(_FRACTION)


def _check_powers(powers: Any) -> None:
    if powers.size and powers.min() < 0:
        raise ValueError(_FRACTION)


def guard(step: Any, operands: list[Any], known: Any, line: Any) -> Any:
    """What must check the last operand of an operator or a call, if anything.

    `operands` are types, and `known` is the last operand if constant. Some steps never compile.
    """
    are_flags = all(one == types.boolean for one in operands)
    if are_flags and step in (operator.add, operator.iadd, operator.invert):
        raise TypingError(_INVERSE if step is operator.invert else _FLAGS, line)
    are_whole = all(isinstance(getattr(one, "dtype", one), types.Integer) for one in operands)
    if not (step in POWERS and are_whole):
        return None
    if known is None:
        return _check_powers if isinstance(operands[-1], types.Array) else _check_power
    if known < 0:
        raise TypingError(_FRACTION, line)
    return None
