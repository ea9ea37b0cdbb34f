"""Whole-array NumPy in compiled code has NumPy's meaning. NumPy itself is the oracle."""

import textwrap

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special

from synaplug import ops

#: W is units by inputs, M units by units, x has the inputs and y the units, and a is a number.
PROGRAMS = {
    "broadcasting": """
        column = y[:, None]
        W += a * column * (x - column * W)
        M -= y.reshape(-1, 1) * y / (1 + np.exp(-y))
        powers = -y ** 2, abs(x) ** 0.5, x ** 3
        return (W * 2 + x, np.tanh(W) // 0.25, np.sign(W), y[::-1] + y) + powers
    """,
    "products": """
        W += np.outer(y * a, x + 1) - M @ W
        triangles = np.tril(M, -1) @ y, np.triu(M)
        matrices = W.T @ (M @ M), W[:, :0] @ W.T[:0], (W > 0).T @ W[:, ::2], y[:, None] @ W[:1]
        return (W @ x, y @ W, W.T @ y, x @ x, np.dot(W, W.T), M.T.dot(y)) + triangles + matrices
    """,
    "masks": """
        W[W > 0.5] = 0
        y[(y < 0) & ~(y < -1)] = a
        M[y > 0] = 1
        W[W < 0] *= 2
        x[x > 0] = -x[x > 0]
        return np.where(W > x, W, a), (W > 0) * x, (x > 0).sum(), (W > 0).any(axis=1), W[W != 0]
    """,
    "limits": """
        np.clip(W, -a, a, out=W)
        np.abs(x, x)
        np.fill_diagonal(M, 0)
        y.fill(a)
        return np.clip(M, None, 0.1), M.clip(y - 1, y), np.minimum(W, x), np.eye(len(y)) - M
    """,
    "sums": """
        W /= np.linalg.norm(W, axis=1, keepdims=True)
        e = np.exp(y - y.max())
        return (
            e / e.sum(), W.sum(axis=0), np.sum(W * W, 1), M.mean(), x - W.mean(axis=0),
            W.min(axis=1), np.argmax(y), W.argmin(axis=1), W.std(axis=-1), np.var(x),
            np.linalg.norm(x, 1), M.prod(0),
        )
    """,
    "overlaps": """
        M += M.T
        W -= W[0]
        x[1:] = x[:-1]
        y[:] = y[::-1] * 2
        W[-1] += W[0] * y[0]
        W[:, 0] = y
        M[...] = M.T - M
        x[...] += 1
        x.reshape(1, -1)[0, 0] = 3
        M *= M[:, :1]
        return ()
    """,
    "order": """
        before = x * 2
        kept = y.copy()
        x += 1
        y[0] = 7
        twice = before + x
        changed = np.zeros_like(x)
        changed += twice
        total = np.zeros((len(y), 2))
        for j in range(3):
            total = total + kept[:, None] * j
        return twice, changed, total, np.full(2, a), W.astype(np.int64), np.ones(len(x)).sum()
    """,
    "unpacking": """
        A, b = W, x
        A += np.outer(y, b)
        both = W * 2, y + 1
        M[0], M[1] = M[1], M[0]
        maybe = None
        if a > 0:
            maybe = x * 2
        if maybe is not None:
            x += maybe
        return both[0] - x, both[1][:, None] * x, np.concatenate([x, y])
    """,
    "picks": """
        k = np.array([-1, 0, 0])
        W[k] += a * (x - W[k])
        W[y > 0] -= x
        W[:, x > 0] *= y[:, None]
        M[k[:2], 1:] = M[:2, 1:]
        M[1:, k[:2]] = y[:2]
        y[k] = y[k] * 2
        return (W[:, x < 0],)
    """,
    "lists": """
        i, j = np.argmax(y), np.argmin(y)
        W[[i, j]] += a * (x - W[[i, j]])
        M[[0, 1]] = M[[1, 0]]
        pair = [j, -1]
        y[pair] = 0
        M[:, [0, 1]] *= 2
        return W[pair, :], M[:, [i]], y[[0, 0, 1]]
    """,
    "repeats": """
        k = np.array([-1, 0, 0])
        np.add.at(y, k, y[k])
        np.maximum.at(x, k, a)
        np.subtract.at(W, (k, k[:1]), x[:1])
        np.multiply.at(M, (k, k), y[k])
        tiles = np.tile(x, (len(y), 1)), np.tile(y, 2), np.tile(M, 2), np.tile(W, (2, 0))
        return tiles + (np.pad(x, 1), np.pad(k, (0, len(y))))
    """,
    "comprehensions": """
        rising = [j for j in range(len(y)) if y[j] > 0]
        table = np.array([[i * j for i in range(2)] for j in range(3)])
        A, B, u, v = W, M, x, y
        A[rising] *= 2
        B[0, 0] = sum([u[i] for i in range(len(u))])
        for row in M:
            row += a
        np.asarray(v)[0] = 3
        np.abs(x, x)
        np.log(x, out=x)
        for j in reversed(range(1, len(x), 3)):
            x[j] += 2 * x[-1] + j
        for j in reversed(range(len(y), 2, -2)):
            y[0] = 2 * y[0] + j
        return table, 2 ** np.arange(len(y)), 3 ** len(y)
    """,
    "contractions": """
        by_name = np.einsum("i,j->ji", y, x), np.einsum("ij,ij->i", W, W), np.einsum("ji,ja", W, M)
        pairs = np.subtract.outer(y, x), np.inner(W, W), np.inner(x, W), np.dot(a, x)
        folds = np.add.reduce(W), np.maximum.reduce(W, 1), np.einsum("i,ij,j", y, W, x)
        return by_name + pairs + folds + (np.linalg.norm(W, "fro"), W.std(0, ddof=1))
    """,
    "diagonals": """
        seen = np.diag(M)
        M += np.diag(y * 2) - np.diag(M.diagonal())
        M[np.diag_indices_from(M)] += np.unravel_index(np.argmax(W), W.shape)[1]
        return seen * 1, np.trace(W), (W * 2).trace(), np.diag(W + 1), np.count_nonzero(W > 0, 1)
    """,
    "curves": """
        np.copyto(M, y, where=M > 0)
        safe = np.divide(W, x, out=np.zeros_like(W), where=x > 0)
        smooth = expit(x), special.softmax(W, axis=1), special.log_softmax(y), np.log1p(W * W)
        powers = abs(W) ** 1.5, (1 + x * x) ** -2.5, y**7, (x > 0).astype(np.int64) ** 2
        return smooth + powers + (safe, np.heaviside(W * (W < 1), a), np.array(x))
    """,
}


def function(body):
    scope = {"np": np, "special": special, "expit": special.expit}
    exec(f"def program(W, M, x, y, a):\n{textwrap.indent(textwrap.dedent(body), '    ')}", scope)
    return scope["program"]


OPS = {name: ops.op(function(body)) for name, body in PROGRAMS.items()}


def operands(units, inputs, dtype=np.float64, seed=0):
    rng = np.random.default_rng(seed)
    W, x = rng.normal(size=(units, inputs)).astype(dtype), rng.normal(size=inputs).astype(dtype)
    return W, rng.normal(size=(units, units + 3))[:, :units], x, rng.normal(size=units), 0.3


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *((name, np.float64) for name in PROGRAMS),
        ("broadcasting", "f4"),
        ("products", "f4"),
        ("curves", "f4"),
    ],
)
@given(st.integers(2, 19), st.integers(1, 40), st.integers(0, 99))
def test_a_program_gives_what_numpy_gives(name, dtype, units, inputs, seed):
    ours, theirs = (operands(units, inputs, dtype, seed) for _ in range(2))
    found, wanted = OPS[name](*ours), function(PROGRAMS[name])(*theirs)
    tolerance = 1e-11 if dtype is np.float64 else 1e-3
    for one, other in zip((*found, *ours), (*wanted, *theirs), strict=True):
        assert np.shape(one) == np.shape(other)
        assert np.asarray(one).dtype.kind == np.asarray(other).dtype.kind
        assert_allclose(one, other, rtol=tolerance, atol=tolerance)


def test_a_nan_spreads_as_in_numpy():
    body = "return np.maximum(x, 0), np.minimum(0, x), x.max(), np.argmax(x), np.sign(x), x != x"
    given = operands(2, 11)
    given[2][[3, 9]] = np.nan
    for one, other in zip(ops.op(function(body))(*given), function(body)(*given), strict=True):
        assert_allclose(one, other)


CURVES = ops.op(function("return np.exp(x), np.tanh(x), np.log(x), np.log1p(x)"))
EDGES = [0, -0.0, 1, -1, 5e-324, 1e-310, 709.7, 709.8, -708.5, -745, -746, np.inf, -np.inf, np.nan]


@given(st.lists(st.floats() | st.floats(-800, 800) | st.floats(-2, 2), max_size=30))
def test_series_are_within_a_few_units_in_the_last_place_wherever_they_lie(numbers):
    W, M, _, y, a = operands(2, 2)
    x = np.array([*numbers, *EDGES])
    with np.errstate(all="ignore"):
        wanted = np.exp(x), np.tanh(x), np.log(x), np.log1p(x)
    found = CURVES(W, M, x, y, a)
    assert_allclose(found, wanted, rtol=4 * np.finfo(float).eps, atol=5e-324)
    np.testing.assert_array_equal(np.flip(CURVES(W, M, x[::-1].copy(), y, a), 1), found)


MISFITS = """
    if a == 0:
        x += y
    elif a == 1:
        y[:] = W @ y
    elif a == 2:
        x[:1] += x
    elif a == 3:
        y[0] = x @ x[:1]
    elif a == 4:
        x[x[:1] > 0] = 0
    elif a == 5:
        y[0] = W[:, y > 0].sum()
    elif a == 6:
        W[x > 0] = x
    elif a == 7:
        W[np.full(2, 3)] = x
    elif a == 8:
        W[np.full(2, 0)] = y
    elif a == 9:
        y[0] = (W @ W).sum()
    elif a == 10:
        np.add.at(y, np.full(2, 3), 1.0)
    elif a == 11:
        np.add.at(x, np.full(2, 0), y)
    elif a == 12:
        W[[0, 3]] = 0
    elif a == 13:
        y[0] = np.pad(x, (1, -1)).sum()
    elif a == 14:
        y[0] = np.tile(x, (-1, 0)).sum()
    elif a == 15:
        y += 2 ** -np.arange(3)
    elif a == 16:
        y[0] = 2 ** -np.arange(3)[1]
    elif a == 17:
        y += np.power(2, -np.arange(3))
    elif a == 18:
        y[0] = np.power(2, -len(y))
    elif a == 19:
        y[0] = pow(2, -np.arange(3)[1])
    elif a == 20:
        np.power(2, -np.arange(3), out=y)
    else:
        y[0] = x[:0].max()
"""


def test_shapes_that_numpy_refuses_are_refused():
    compiled = ops.op(function(MISFITS))
    for case in range(22):
        for program in (function(MISFITS), compiled):
            with pytest.raises((ValueError, IndexError)):
                program(*operands(3, 5)[:4], case)


def drawing(rng, p):
    counts = rng.binomial(3, p) + rng.poisson(4 * p) + rng.choice(len(p), size=len(p), p=p)
    picks = rng.choice([-1.0, 1.0], len(p)) * rng.integers(5) + rng.choice(p, p=p) + rng.choice(9)
    return counts, picks, rng.normal(p, 0.1), rng.normal(scale=p, size=(2, len(p))), rng.normal()


DRAWING = ops.op(drawing)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=12).filter(any), st.integers(0, 99))
def test_draws_from_arrays_follow_numpys_stream(shares, seed):
    p = np.divide(shares, sum(shares))
    found, wanted = (draw(np.random.default_rng(seed), p) for draw in (DRAWING, drawing))
    for one, other in zip(found, wanted, strict=True):
        np.testing.assert_array_equal(one, other)


def sampling(rng, count, size):
    return rng.choice(count, size, replace=False), rng.choice(np.arange(count) / 2, size, True)


SAMPLING = ops.op(sampling)


@given(st.integers(1, 30) | st.integers(9990, 10_100), st.floats(0, 1), st.integers(0, 99))
@example(10_001, 0.02, 0)
@example(10_001, 0.0201, 0)
def test_draws_without_replacement_follow_numpys_stream(count, share, seed):
    size, ours, theirs = int(count * share), *(np.random.default_rng(seed) for _ in range(2))
    np.testing.assert_array_equal(SAMPLING(ours, count, size), sampling(theirs, count, size))
    assert ours.random() == theirs.random()
    with pytest.raises(ValueError, match="replacement"):
        SAMPLING(ours, count, count + 1)


@pytest.mark.parametrize("p", [[0.5, 0.6], [-0.5, 1.5], [np.nan, 1]])
def test_probabilities_that_numpy_refuses_are_refused(p):
    for draw in (DRAWING, drawing):
        with pytest.raises(ValueError, match=r"\bp\b|[Pp]robabilities"):
            draw(np.random.default_rng(0), np.array(p))
