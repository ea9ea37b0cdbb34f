"""Functions of arrays that rules often call, and that numba lacks or takes only in part."""

# mypy: allow-untyped-defs, allow-untyped-calls
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload, register_jitable


def by_types(choose: Any) -> Any:
    """A function for compiled code, whose body `choose` picks from the types of its arguments."""

    def stub() -> None:
        """Python never calls it."""

    overload(stub, jit_options={"boundscheck": True})(choose)
    return stub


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


@by_types
def _as_pair(counts):
    """One count or two, as those for the rows and the columns."""
    if isinstance(counts, types.Integer):
        return lambda counts: (1, counts)
    return (lambda counts: counts) if getattr(counts, "count", 0) == 2 else None


@by_types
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


@by_types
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


@by_types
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

    return by_types(choose)


@by_types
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
