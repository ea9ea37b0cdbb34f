"""Draws from a generator that numba lacks or takes only in part.

Each draws the very numbers that NumPy's generator would, so both engines follow one stream.
"""

# mypy: allow-untyped-defs, allow-untyped-calls
from typing import Any

import numpy as np
from numba import types
from numba.extending import register_jitable

from synaplug.machine.formulas.missing import by_types

_SEQUENCES = types.Array, types.List, types.BaseTuple
#: How far NumPy lets probabilities miss a sum of 1, in float32.
_SLACK = float(np.finfo(np.float32).eps) ** 0.5


def _is_none(kind: Any) -> bool:
    return kind is None or isinstance(kind, types.NoneType | types.Omitted)


def _has_array(*kinds: Any) -> bool:
    return any(isinstance(kind, types.Array) for kind in kinds)


@by_types
def _shape(a, b, size):
    """That of the draws, if `a` or `b` is an array."""
    if _is_none(size):
        return lambda a, b, size: (a + b).shape
    return lambda a, b, size: size


@by_types
def normal(rng, loc=0.0, scale=1.0, size=None):
    def for_arrays(rng, loc=0.0, scale=1.0, size=None):
        if (scale < np.zeros(1)).any():  # It may be a single number.
            raise ValueError("scale < 0")
        return loc + scale * rng.standard_normal(_shape(loc, scale, size))

    if _has_array(loc, scale):
        return for_arrays
    return lambda rng, loc=0.0, scale=1.0, size=None: rng.normal(loc, scale, size)


@by_types
def binomial(rng, n, p, size=None):
    def for_arrays(rng, n, p, size=None):
        out = np.zeros(_shape(n, p, size), np.int64)
        counts, chances = out + n, out + p
        for place in np.ndindex(out.shape):
            if not 0 <= chances[place] <= 1 or counts[place] < 0:
                raise ValueError("binomial needs n >= 0, and p from 0 to 1.")
            out[place] = rng.binomial(counts[place], chances[place])
        return out

    return for_arrays if _has_array(n, p) else lambda rng, n, p, size=None: rng.binomial(n, p, size)


@by_types
def poisson(rng, lam=1.0, size=None):
    def for_arrays(rng, lam=1.0, size=None):
        out = np.zeros(_shape(lam, 0, size), np.int64)
        means = out + lam
        for place in np.ndindex(out.shape):
            if not 0 <= means[place] < 2**62:
                raise ValueError("poisson needs lam >= 0, and finite.")
            out[place] = rng.poisson(means[place])
        return out

    return for_arrays if _has_array(lam) else lambda rng, lam=1.0, size=None: rng.poisson(lam, size)


@by_types
def integers(rng, low, high=None, size=None):
    if _is_none(high):
        return lambda rng, low, high=None, size=None: rng.integers(0, low, size)
    return lambda rng, low, high=None, size=None: rng.integers(low, high, size)


@register_jitable
def _bounds(p, count):
    """Where the share of each of `count` choices ends, between 0 and 1."""
    bounds, total = np.empty(count), 0.0
    if len(p) != count:
        raise ValueError("choice needs one probability for each element.")
    for at in range(count):
        total += p[at] if p[at] >= 0 else np.nan
        bounds[at] = total
    if not abs(total - 1) <= _SLACK:
        raise ValueError("The probabilities of choice must sum to 1, and none be negative.")
    return bounds / total


@register_jitable
def _distinct(rng, count, size):
    """`size` of `count` places: a few by Floyd's algorithm, or many from the end of a shuffle."""
    if not 0 <= size <= count:
        raise ValueError("Without replacement, choice takes from none to all of the elements.")
    is_many = count > 10_000 and size > count // 50
    places = np.arange(0 if is_many else count - size, count)
    if not is_many:
        is_taken = np.zeros(count, np.bool_)
        for at in range(size):
            drawn = rng.integers(0, places[at] + 1)
            places[at] = places[at] if is_taken[drawn] else drawn
            is_taken[places[at]] = True
    for at in range(len(places) - 1, max(len(places) - size, 1) - 1, -1):
        other = rng.integers(0, at + 1)
        places[at], places[other] = places[other], places[at]
    return places[len(places) - size :]


@by_types
def _place(rng, count, size, replace, p):
    def evenly(rng, count, size, replace, p):
        return rng.integers(0, count, size)

    def either_way(rng, count, size, replace, p):
        return rng.integers(0, count, size) if replace else _distinct(rng, count, size)

    def by_shares(rng, count, size, replace, p):
        return np.searchsorted(_bounds(p, count), rng.random(size), "right")

    if _is_none(replace):
        return evenly if _is_none(p) else by_shares
    return either_way if _is_none(p) and isinstance(size, types.Integer) else None


@by_types
def choice(rng, a, size=None, replace=None, p=None):
    def of_elements(rng, a, size=None, replace=None, p=None):
        return np.asarray(a)[_place(rng, len(a), size, replace, p)]

    if isinstance(a, _SEQUENCES):
        return of_elements
    return lambda rng, a, size=None, replace=None, p=None: _place(rng, a, size, replace, p)


#: Methods of a generator: the function, its arguments, and how many may go without their names.
METHODS = {
    "normal": (normal, {"loc", "scale", "size"}, 3),
    "binomial": (binomial, {"n", "p", "size"}, 3),
    "poisson": (poisson, {"lam", "size"}, 2),
    "integers": (integers, {"low", "high", "size"}, 3),
    "choice": (choice, {"a", "size", "replace", "p"}, 3),
}
