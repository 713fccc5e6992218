"""Multiplicative weights for the packing program: maximize sum(x) subject to M x <= 1 and x >= 0, for M >= 0.

Rows have weights that sum to 1, and a column's price is its dot product with them. If the least
price is p, the weights over p solve the dual, so 1/p bounds the optimum. Both methods buy cheap
columns and raise the weights of the rows that those load, until the value is within eps of a bound.

Unlike the published methods, they stop as soon as the dual proves that, which is far sooner.

The columns need not be listed: a flow's are its paths, found only once they are cheap.
"""

import math
from typing import Literal, get_args

import numpy as np

from zerodelay.checks import one_of
from zerodelay.errors import InputError
from zerodelay.jit import inline, kernel
from zerodelay.online import checks
from zerodelay.online.checks import Floats, Integers
from zerodelay.online.hedge import constant_rate

Method = Literal["garg-konemann", "plain"]

Columns = tuple[Integers, Integers, Floats]
"""Starts, rows and values: column j has the entries from `starts[j]` up to `starts[j + 1]`, at least one."""

MIN_EPS = 1e-3
MAX_PLAIN_STEPS = 10**10
MARGIN = 1 - 1e-12  # Keeps an answer feasible when the caller's sums round otherwise.
MIN_WEIGHT = 1e-150  # A weight that underflowed to 0 could never rise again.


class Packing:
    """The problem, and after `solve` the best `x` and `dual` found, with their sums `value` and `bound`."""

    def __init__(self, rows: int, columns: Columns, widest: float) -> None:
        """`widest` is the largest entry of any column, listed or not."""
        self.rows, self.columns, self.widest = rows, columns, widest
        self.x, self.value = np.zeros(0), 0.0
        self.dual, self.bound = np.zeros(rows), math.inf

    def generate_columns(self, weights: Floats, limit: float) -> float:
        """List unlisted columns priced at most `limit`, if any. If none, return a floor on their prices.

        It is called only when all listed columns cost more. Here there are no others.
        """
        return math.inf

    def solve(self, eps: float, method: Method) -> None:
        """Reach `value >= (1 - eps) * bound`."""
        weights = np.full(self.rows, 1 / self.rows)
        self.generate_columns(weights, math.inf)
        self._certify(weights, _cheapest(self.columns, weights)[0])  # With no column, the bound is 0.
        if method == "plain":
            self._search(eps)
        elif self.listed:
            self._garg_konemann(weights, eps)

    @property
    def listed(self) -> int:
        return len(self.columns[0]) - 1

    def _garg_konemann(self, weights: Floats, eps: float) -> None:
        """Garg and Könemann (1998), in Fleischer's phases: any column near the least price will do.

        The step costs eps/2 of the optimum and the nearness eps/4. The start costs the last
        quarter at most, once a row's load reaches 4 ln(rows) / eps**2, so the loop ends by then.
        """
        amounts, least = np.zeros(0), 1 / self.bound
        while self.value < (1 - eps) * self.bound:
            limit, least, first = least * (1 + eps / 4), math.inf, 0
            while first < self.listed:
                amounts = self._pad(amounts)
                least = min(least, _buy(self.columns, first, limit, eps, weights, amounts))
                first, unlisted = self.listed, self.generate_columns(weights, limit)
            total = float(weights.sum())
            weights = np.maximum(weights / total, MIN_WEIGHT)
            least = min(least, unlisted) / total
            self._certify(weights, least)
            self._keep_if_better(amounts)

    def _search(self, eps: float) -> None:
        """Bisect on the optimum. The search and each trial lose a factor of 1 + eps/2."""
        low = self.bound / self.rows / 2  # Some single column is worth twice this.
        while self.value < (1 - eps) * self.bound:
            guess = math.sqrt(low * self.bound)
            if self._try(guess, eps / 2):
                low = max(guess, self.value)

    def _try(self, guess: float, eps: float) -> bool:
        """Plain Hedge over the rows: reach a value of guess / (1 + eps), or a bound below `guess`."""
        width = guess * self.widest
        rounds = max(1, math.ceil(width**2 * math.log(self.rows) / (2 * eps**2)))
        if rounds * (self.rows + len(self.columns[1])) > MAX_PLAIN_STEPS:
            raise InputError(
                f"the plain method would need {rounds:.1e} rounds, since this problem's width is {width:.3g}:"
                " use a larger eps or the default method"
            )
        rate = constant_rate(math.log(self.rows), rounds, width)
        weights, amounts = np.full(self.rows, 1 / self.rows), np.zeros(0)
        while rounds:
            amounts, listed = self._pad(amounts), self.listed
            rounds -= _hedge(self.columns, guess, rate, rounds, weights, amounts)
            if rounds:
                unlisted = self.generate_columns(weights, 1 / guess)
                if self.listed == listed:
                    self._certify(weights, min(_cheapest(self.columns, weights)[0], unlisted))
                    return False
        self._keep_if_better(amounts)
        return True

    def _pad(self, amounts: Floats) -> Floats:
        return np.concatenate([amounts, np.zeros(self.listed - len(amounts))])

    def _certify(self, weights: Floats, least_price: float) -> None:
        dual = weights / (least_price * MARGIN)
        if (bound := float(dual.sum())) < self.bound:
            self.dual, self.bound = dual, bound

    def _keep_if_better(self, amounts: Floats) -> None:
        x = np.empty_like(amounts)
        _fit(self.columns, amounts, np.zeros(self.rows), x)
        if (value := float(x.sum())) > self.value:
            self.x, self.value = x, value


def check_arguments(eps: float, method: Method) -> float:
    one_of("method", method, get_args(Method))
    return checks.fraction("eps", eps, MIN_EPS)


@inline
def _price(columns: Columns, column: int, weights: Floats) -> float:
    starts, rows, values = columns
    price = 0.0
    for entry in range(starts[column], starts[column + 1]):
        price += weights[rows[entry]] * values[entry]
    return price


@kernel
def _cheapest(columns: Columns, weights: Floats) -> tuple[float, int]:
    least, cheapest = math.inf, 0
    for column in range(len(columns[0]) - 1):
        price = _price(columns, column, weights)
        if price < least:
            least, cheapest = price, column
    return least, cheapest


@kernel
def _buy(columns: Columns, first: int, limit: float, eps: float, weights: Floats, amounts: Floats) -> float:
    """Buy each column from `first` on until its price passes `limit`. Return the least price left."""
    starts, rows, values = columns
    least = math.inf
    for column in range(first, len(amounts)):
        price = _price(columns, column, weights)
        while price <= limit:
            largest = 0.0
            for value in values[starts[column] : starts[column + 1]]:
                largest = max(largest, value)
            amounts[column] += 1 / largest  # Just what fills its tightest row.
            for entry in range(starts[column], starts[column + 1]):
                weights[rows[entry]] *= 1 + eps / largest * values[entry]
            price = _price(columns, column, weights)
        least = min(least, price)
    return least


@kernel
def _hedge(columns: Columns, guess: float, rate: float, rounds: int, weights: Floats, amounts: Floats) -> int:
    """Put all of `guess` on the cheapest column each round, while one is cheap enough. Count those rounds."""
    starts, rows, values = columns
    for played in range(rounds):
        price, column = _cheapest(columns, weights)
        if price > 1 / guess:
            return played
        amounts[column] += guess
        for entry in range(starts[column], starts[column + 1]):
            weights[rows[entry]] *= math.exp(rate * guess * values[entry])
        shrink = 1 / weights.sum()
        for row, weight in enumerate(weights):
            weights[row] = max(weight * shrink, MIN_WEIGHT)
    return rounds


@kernel
def _fit(columns: Columns, amounts: Floats, loads: Floats, x: Floats) -> None:
    """Make the amounts feasible: divide each by the load of its fullest row."""
    starts, rows, values = columns
    for column, amount in enumerate(amounts):
        if amount > 0:
            for entry in range(starts[column], starts[column + 1]):
                loads[rows[entry]] += amount * values[entry]
    for column, amount in enumerate(amounts):
        x[column] = fullest = 0.0
        if amount > 0:
            for row in rows[starts[column] : starts[column + 1]]:
                fullest = max(fullest, loads[row])
            x[column] = amount / fullest * MARGIN
