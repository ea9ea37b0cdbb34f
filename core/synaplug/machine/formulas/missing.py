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


@_by_types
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


@_by_types
def choice(rng, a, size=None, replace=None, p=None):
    def of_elements(rng, a, size=None, replace=None, p=None):
        return np.asarray(a)[_place(rng, len(a), size, replace, p)]

    if isinstance(a, _SEQUENCES):
        return of_elements
    return lambda rng, a, size=None, replace=None, p=None: _place(rng, a, size, replace, p)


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


@_by_types
def _as_pair(counts):
    """One count or two, as those for the rows and the columns."""
    if isinstance(counts, types.Integer):
        return lambda counts: (1, counts)
    return (lambda counts: counts) if getattr(counts, "count", 0) == 2 else None


@_by_types
def tile(a, reps):
    def as_matrix(a, reps):
        (down, across), part = _as_pair(reps), a[None, :] if a.ndim == 1 else a
        rows, columns = part.shape
        out = np.empty((down * rows, across * columns), a.dtype)
        if down < 0 or across < 0:
            raise ValueError("tile needs counts that are not negative.")
        for row in range(len(out)):
            for start in range(across):
                for column in range(columns):
                    out[row, start * columns + column] = part[row % rows, column]
        return out

    if getattr(a, "ndim", 0) == 1 and isinstance(reps, types.Integer):
        return lambda a, reps: tile(a, (1, reps))[0]
    return as_matrix if getattr(a, "ndim", 0) in (1, 2) else None


@_by_types
def pad(array, pad_width):
    def with_zeros(array, pad_width):
        before, after = pad_width
        if before < 0 or after < 0:
            raise ValueError("pad needs widths that are not negative.")
        out = np.zeros(before + len(array) + after, array.dtype)
        for at in range(len(array)):
            out[before + at] = array[at]
        return out

    if isinstance(pad_width, types.Integer):
        return lambda array, pad_width: pad(array, (pad_width, pad_width))
    return with_zeros if getattr(array, "ndim", 0) == 1 else None


@_by_types
def _one_each(values, count):
    """A copy of one value or of `count`, as a vector of `count`."""

    def of_vector(values, count):
        if len(values) != count and len(values) != 1:
            raise ValueError("There must be one value for each index.")
        return values.copy() if len(values) == count else np.full(count, values[0])

    if isinstance(values, types.Number):
        return lambda values, count: np.full(count, values)
    return of_vector if getattr(values, "ndim", 0) == 1 else None


def _are_places(*kinds: Any) -> bool:
    return all(getattr(k, "ndim", 0) == 1 and isinstance(k.dtype, types.Integer) for k in kinds)


def _at(ufunc: Any) -> Any:
    """`ufunc.at`, for a vector of indices into each axis of a vector or of a matrix."""

    def in_vector(a, indices, b):
        places, values = indices.copy(), _one_each(b, len(indices))
        for n in range(len(places)):
            a[places[n]] = ufunc(a[places[n]], values[n])

    def in_matrix(a, indices, b):
        count = len(indices[1]) if len(indices[0]) == 1 else len(indices[0])
        rows, columns = _one_each(indices[0], count), _one_each(indices[1], count)
        values = _one_each(b, count)
        for n in range(count):
            a[rows[n], columns[n]] = ufunc(a[rows[n], columns[n]], values[n])

    def choose(a, indices, b):
        each = list(indices) if isinstance(indices, types.BaseTuple) else [indices]
        if not (_are_places(*each) and len(each) == getattr(a, "ndim", 0)):
            return None
        return in_vector if each == [indices] else in_matrix if len(each) == 2 else None

    return _by_types(choose)


@_by_types
def backwards(sequence):
    def of_range(sequence):
        last = sequence.start + (len(sequence) - 1) * sequence.step
        return range(last, sequence.start - sequence.step, -sequence.step)

    if isinstance(sequence, types.RangeType):
        return of_range
    return (lambda sequence: sequence[::-1]) if isinstance(sequence, types.Array) else None


FUNCTIONS = {getattr(np, f.__name__): f for f in (diag_indices, diag_indices_from, unravel_index)}
FUNCTIONS |= {np.tile: tile, np.pad: pad, reversed: backwards}
AT: dict[Any, Any] = {f: _at(f) for f in (np.add, np.subtract, np.multiply, np.maximum, np.minimum)}
#: Methods of a generator: the function, its arguments, and how many may go without their names.
DRAWS = {
    "normal": (normal, {"loc", "scale", "size"}, 3),
    "binomial": (binomial, {"n", "p", "size"}, 3),
    "poisson": (poisson, {"lam", "size"}, 2),
    "integers": (integers, {"low", "high", "size"}, 3),
    "choice": (choice, {"a", "size", "replace", "p"}, 3),
}
