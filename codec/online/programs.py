"""Packing and covering linear programs by multiplicative weights.

Each is the other's dual, so one solver answers both, and returns the dual as a certificate.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from zerodelay.errors import InputError
from zerodelay.online import checks
from zerodelay.online.checks import HUGE, TINY, Floats, Integers
from zerodelay.online.solver import MARGIN, Method, Packing, check_arguments

Entries = tuple[Integers, Integers, Floats]
"""The rows, columns and values of a matrix's positive entries."""


class Solution(NamedTuple):
    """A feasible answer, and the proof that it is nearly the best. The optimum lies between the two sums."""

    x: Floats
    value: float
    """c @ x."""
    bound: float
    """b @ dual."""
    dual: Floats
    """A feasible point of the dual program, with one element for each row of A."""


def solve_packing_lp(
    c: ArrayLike, A: Any, b: ArrayLike, *, eps: float = 0.1, method: Method = "garg-konemann"
) -> Solution:
    """Maximize `c @ x` subject to `A @ x <= b` and `x >= 0`, where c, A and b are >= 0.

    A is dense, or sparse with a `tocoo` method. The answer has `value >= (1 - eps) * bound`.
    """
    gains, (rows, columns, values), limits = _program(c, A, b)
    if (free := _untouched(gains, columns)).size:
        raise InputError(f"the program is unbounded: x[{free[0]}] gains, and no constraint limits it")
    x, dual = _solve(gains, (rows, columns, values), limits, eps, method)
    return Solution(x, float(gains @ x), float(limits @ dual), dual)


def solve_covering_lp(
    c: ArrayLike, A: Any, b: ArrayLike, *, eps: float = 0.1, method: Method = "garg-konemann"
) -> Solution:
    """Minimize `c @ x` subject to `A @ x >= b` and `x >= 0`, where c, A and b are >= 0.

    A is dense, or sparse with a `tocoo` method. The answer has `value <= bound / (1 - eps)`.
    """
    costs, (rows, columns, values), needs = _program(c, A, b)
    if (unmet := _untouched(needs, rows)).size:
        raise InputError(f"the program is infeasible: row {unmet[0]} of A is zero, but b[{unmet[0]}] is not")
    dual, x = _solve(needs, (columns, rows, values), costs, eps, method)
    return Solution(x, float(costs @ x), float(needs @ dual), dual)


def _program(c: ArrayLike, A: Any, b: ArrayLike) -> tuple[Floats, Entries, Floats]:
    objective, sides = checks.floats("c", c), checks.floats("b", b)
    sparse = hasattr(A, "tocoo")
    matrix: Any = A.tocoo(copy=True) if sparse else checks.floats("A", A)
    if objective.ndim != 1 or sides.ndim != 1 or matrix.shape != (len(sides), len(objective)):
        raise InputError(
            f"c, A and b must have shapes (n,), (m, n) and (m,), not {objective.shape}, {matrix.shape}"
            f" and {sides.shape}"
        )
    if sparse:
        matrix.sum_duplicates()
        values = checks.within("A.data", checks.floats("A", matrix.data), 0, HUGE)
        rows, columns, values = (array[values > 0] for array in (matrix.row, matrix.col, values))
    else:
        rows, columns = checks.within("A", matrix, 0, HUGE).nonzero()
        values = matrix[rows, columns]
    entries = rows.astype(np.int64), columns.astype(np.int64), values
    return checks.within("c", objective, 0, HUGE), entries, checks.within("b", sides, 0, HUGE)


def _untouched(vector: Floats, touched: Integers) -> Integers:
    """Where the vector is positive and the matrix has no entry."""
    return np.flatnonzero((vector > 0) & (np.bincount(touched, minlength=len(vector)) == 0))


def _solve(
    gains: Floats, entries: Entries, limits: Floats, eps: float, method: Method
) -> tuple[Floats, Floats]:
    """A bounded packing program's x and dual."""
    eps = check_arguments(eps, method)
    rows, columns, values = entries
    x, dual = np.zeros(len(gains)), np.zeros(len(limits))

    # A row with a limit of 0 shuts its columns, and the dual can price them out for free.
    shut = limits[rows] == 0
    with np.errstate(over="ignore"):
        np.maximum.at(dual, rows[shut], gains[columns[shut]] / values[shut] / MARGIN)
    live = gains > 0
    live[columns[shut]] = False
    kept = np.flatnonzero(live[columns])
    kept = kept[np.argsort(columns[kept], kind="stable")]
    rows, columns = rows[kept], columns[kept]

    with np.errstate(over="ignore"):
        scaled = values[kept] / limits[rows] / gains[columns]
    if not (np.isfinite(dual).all() and ((scaled >= TINY) & (scaled <= HUGE)).all()):
        raise InputError(
            f"the program is too badly scaled: an A[i, j] / (b[i] c[j]) is outside {TINY:g} to {HUGE:g}"
        )
    if kept.size:
        used = np.bincount(rows, minlength=len(limits)) > 0
        starts = np.append(np.searchsorted(columns, np.flatnonzero(live)), len(kept))
        problem = Packing(int(used.sum()), (starts, used.cumsum()[rows] - 1, scaled), float(scaled.max()))
        problem.solve(eps, method)
        x[live], dual[used] = problem.x / gains[live], problem.dual / limits[used]
    return x, dual
