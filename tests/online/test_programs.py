"""The linear program solvers against HiGHS."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from zerodelay import InputError
from zerodelay.online import solve_covering_lp, solve_packing_lp


def random_program(seed, size, spread):
    """With zeros in c, A and b, but no empty row or column."""
    rng = np.random.default_rng(seed)
    m, n = rng.integers(1, size, 2)
    c, A, b = (spread ** rng.random(shape) * (rng.random(shape) < 0.9) for shape in (n, (m, n), m))
    A *= rng.random((m, n)) < 0.4
    A[range(m), rng.integers(n, size=m)] = A[rng.integers(m, size=n), range(n)] = 1
    return c, A, b


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize(
    ("method", "eps", "size", "spread"),
    [("garg-konemann", 0.5, 40, 1e4), ("garg-konemann", 0.04, 40, 100), ("plain", 0.2, 7, 2)],
)
def test_answers_are_feasible_certified_and_near_highs(seed, method, eps, size, spread):
    c, A, b = random_program(seed, size, spread)
    for sign, solve in (1, solve_packing_lp), (-1, solve_covering_lp):
        x, value, bound, dual = solve(c, A, b, eps=eps, method=method)
        assert min(x.min(), dual.min()) >= 0
        assert (sign * A @ x <= sign * b).all() and (sign * dual @ A >= sign * c).all()
        assert (value, bound) == (c @ x, b @ dual)
        low, high = (value, bound)[::sign]
        assert (1 - eps) * high <= low
        assert low * (1 - 1e-7) <= -sign * linprog(-sign * c, sign * A, sign * b).fun <= high * (1 + 1e-7)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, sparse.lil_array])
def test_sparse_is_dense(kind):
    c, A, b = random_program(1, 30, 10)
    assert np.array_equal(solve_covering_lp(c, kind(A), b).x, solve_covering_lp(c, A, b).x)


def test_repeated_sparse_entries_add_up_and_stay_as_given():
    A = sparse.coo_array(([3, -1, 0], ([0, 0, 0], [0, 0, 1])))
    assert solve_covering_lp([1, 1], A, [4]).x == pytest.approx([2, 0])
    assert A.nnz == 3


def test_a_sparse_matrix_is_never_made_dense():
    ones = np.ones(200_000)
    assert solve_packing_lp(ones, sparse.eye(200_000), ones).value == pytest.approx(200_000)


@pytest.mark.parametrize("method", ["garg-konemann", "plain"])
def test_programs_with_little_to_decide(method):
    assert solve_packing_lp([2], [[4]], [6], method=method).x == pytest.approx([1.5])
    assert solve_packing_lp([0], [[0]], [1], method=method).value == 0
    assert solve_covering_lp([1, 1], np.zeros((0, 2)), [], method=method).x.tolist() == [0, 0]


def test_scales_far_apart():
    solution = solve_packing_lp([1e30, 1e-30, 1], np.diag([1e-20, 1e20, 1]), [1, 1, 1e50], eps=0.02)
    assert solution.value == pytest.approx(2e50, rel=0.02)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: solve_packing_lp([1, 1], [[1, 0]], [1]), r"unbounded: x\[1\]"),
        (lambda: solve_covering_lp([1], [[1], [0]], [1, 1]), "infeasible: row 1"),
        (lambda: solve_covering_lp([1], [[-1]], [1]), r"A\[0, 0\] is -1"),
        (lambda: solve_covering_lp([1], sparse.csr_array([[np.nan]]), [1]), "NaN"),
        (lambda: solve_covering_lp([np.nan], [[1]], [1]), r"c\[0\] is NaN"),
        (lambda: solve_packing_lp([1], [[1]], [np.inf]), r"b\[0\] is inf"),
        (lambda: solve_packing_lp([1, 1], [[1]], [1]), "shapes"),
        (lambda: solve_packing_lp([1e-200], [[1]], [1e-200]), "badly scaled"),
        (lambda: solve_packing_lp([1], [[1]], [1], eps=1), "eps"),
        (lambda: solve_packing_lp([1], [[1]], [1], eps=1e-6), "eps"),
        (lambda: solve_packing_lp([1], [[1]], [1], method="simplex"), "method"),
        (lambda: solve_packing_lp([1, 1e-6], np.eye(2), [1, 1], method="plain"), "width"),
    ],
)
def test_bad_programs_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
