"""Calls that rules often make, and that numba lacks or takes only in part.

Each draws the very numbers that NumPy's generator would, so both engines follow one stream.
"""

# mypy: allow-untyped-defs, allow-untyped-calls
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload, register_jitable

_SEQUENCES = types.Array, types.List, types.BaseTuple
#: How far NumPy lets probabilities miss a sum of 1, in float32.
_SLACK = float(np.finfo(np.float32).eps) ** 0.5


def _by_types(choose: Any) -> Any:
    """A function for compiled code, whose body `choose` picks from the types of its arguments."""

    def stub() -> None:
        """Python never calls it."""

    overload(stub, jit_options={"boundscheck": True})(choose)
    return stub


def _is_none(kind: Any) -> bool:
    return kind is None or isinstance(kind, types.NoneType | types.Omitted)


def _has_array(*kinds: Any) -> bool:
    return any(isinstance(kind, types.Array) for kind in kinds)


@_by_types
def _shape(a, b, size):
    """That of the draws, if `a` or `b` is an array."""
    if _is_none(size):
        return lambda a, b, size: (a + b).shape
    return lambda a, b, size: size


@_by_types
def normal(rng, loc=0.0, scale=1.0, size=None):
    def for_arrays(rng, loc=0.0, scale=1.0, size=None):
        if (scale < np.zeros(1)).any():  # It may be a single number.
            raise ValueError("scale < 0")
        return loc + scale * rng.standard_normal(_shape(loc, scale, size))

    if _has_array(loc, scale):
        return for_arrays
    return lambda rng, loc=0.0, scale=1.0, size=None: rng.normal(loc, scale, size)


@_by_types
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


@_by_types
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


@_by_types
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


@_by_types
def _place(rng, count, size, p):
    if _is_none(p):
        return lambda rng, count, size, p: rng.integers(0, count, size)
    return lambda rng, count, size, p: np.searchsorted(_bounds(p, count), rng.random(size), "right")


@_by_types
def choice(rng, a, size=None, p=None):
    if isinstance(a, _SEQUENCES):
        return lambda rng, a, size=None, p=None: np.asarray(a)[_place(rng, len(a), size, p)]
    return lambda rng, a, size=None, p=None: _place(rng, a, size, p)


@register_jitable
def diag_indices(n):
    return np.arange(n), np.arange(n)


@register_jitable
def diag_indices_from(arr):
    rows, columns = arr.shape
    if rows != columns:
        raise ValueError("diag_indices_from needs a square matrix.")
    return diag_indices(rows)


@register_jitable
def unravel_index(indices, shape):
    rows, columns = shape
    if (indices // (rows * columns) != np.zeros(1)).any():  # It may be a single number.
        raise ValueError("unravel_index was given an index that does not exist.")
    return indices // columns, indices % columns


FUNCTIONS = {getattr(np, f.__name__): f for f in (diag_indices, diag_indices_from, unravel_index)}
#: Methods of a generator: the function, its arguments, and how many may go without their names.
DRAWS = {
    "normal": (normal, {"loc", "scale", "size"}, 3),
    "binomial": (binomial, {"n", "p", "size"}, 3),
    "poisson": (poisson, {"lam", "size"}, 2),
    "integers": (integers, {"low", "high", "size"}, 3),
    "choice": (choice, {"a", "size", "p"}, 2),
}
