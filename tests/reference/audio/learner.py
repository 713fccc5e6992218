"""The learner: a histogram of the errors, and quantizers drawn to suit it. All in f64 but the levels."""

from collections import namedtuple
from math import ceil, floor, inf

import numpy as np

from .arithmetic import f32, random_bits, uniform

IMPOSSIBLE = -1e300

Level = namedtuple(
    "Level", "value threshold magnitude noise boost_gain boost_step"
)  # a row of the page's six tables


def sum_in_order(v):
    """Along the last axis. The `sum` of NumPy, and of newer Pythons, rounds differently."""
    return np.cumsum(v, axis=-1)[..., -1]


def exp(x):
    y = np.maximum(x, -40) * (1 / 256)
    p = (((((y * (1 / 720) + 1 / 120) * y + 1 / 24) * y + 1 / 6) * y + 1 / 2) * y + 1) * y + 1
    for _ in range(8):
        p = p * p
    return np.where(x < -40, 0, p)


def log(x):
    r = np.sqrt(np.sqrt(np.sqrt(np.sqrt(x))))
    t = (r - 1) / (r + 1)
    s = t * t * (1 / 15) + 1 / 13
    for n in 11, 9, 7, 5, 3, 1:
        s = s * (t * t) + 1 / n
    return s * t * 32


def mute_sequence(levels):
    M = len(levels)
    if M == 2:
        return 0, 0
    a = min(range(1, M - 1), key=lambda m: abs(levels[m]))
    b = a + 1 if levels[a] < 0 else a - 1
    return a, b if 0 < b < M - 1 and abs(levels[b]) < 4 * abs(levels[a]) else a


class Learner:
    def __init__(self, model):
        self.model = model
        self.counts, self.histogram = [0] * model.M, np.ones(64)
        self.P = P = 32 * max(2, ceil(model.M / 4))
        self.span = 2 * P // 64
        self.grid = np.append(self.expand((2 * np.arange(P) + 1) / P - 1), np.zeros(16))
        u = (2 * np.arange(2 * P) + 1) / (2 * P) - 1
        self.centre = self.expand(u)
        f = 1 - (1 - model.tail) * (u * u)
        self.mass = f * f * f / sum_in_order(f * f * f)

    def expand(self, u):
        return self.model.spread * u / np.sqrt(1 - (1 - self.model.tail) * (u * u))

    def density(self):
        return self.model.prior + (1 - self.model.prior) * self.histogram

    def running_sums(self):
        """The running sums C and S."""
        m = self.mass * np.repeat(self.density(), self.span)
        return [np.concatenate([[0], np.cumsum(v), np.zeros(32)]) for v in (m, m * self.centre)]

    def update_histogram(self):
        seen = sum(self.counts)
        if seen == 0:
            return
        C, _ = self.running_sums()
        observed, start = np.zeros(64), 0
        for count, level in zip(self.counts, self.levels, strict=True):
            stop = start
            while stop < 2 * self.P and self.centre[stop] < level.threshold:
                stop += 1
            for b in range(start, stop):
                observed[b // self.span] += count / (seen * self.span * (C[stop] - C[start]))
            start = stop
        observed = observed * self.density()
        padded = np.pad(observed, 1, mode="edge")
        around = padded[:-2] + padded[2:]
        smooth = observed + (around - 2 * observed) * (1 / 8) + 2**-20
        self.histogram = self.histogram + (smooth - self.histogram) * (seen / (seen + 4096))
        self.counts = [0] * self.model.M

    def draw(self, position):
        model = self.model
        key = random_bits(model.seed, 0 if model.prior == 1 else position)
        bias = model.bias if model.M == 2 else 0
        values = [float(f32(self.grid[i] + bias)) for i in self.draw_path(self.bands(), key)]
        self.levels = [self.cell(values, m) for m in range(model.M)]
        self.mute_sequence = mute_sequence(values)

    def bands(self):
        """For each level, the 16 grid points that it may take."""
        M, P, root = self.model.M, self.P, 1
        for _ in range(3):
            root = np.sqrt(np.sqrt(self.density() * root))
        whole = sum_in_order(root)
        bands, first, n, passed = [], -1, 0, 0
        for m in range(M):
            quantile = whole * (m + 0.5) / M
            while passed + root[n] < quantile:
                passed, n = passed + root[n], n + 1
            middle = (n + (quantile - passed) / root[n]) * P / 64
            first = min(max(floor(middle + 0.5) - 8, first + 1), P - M + m)
            bands.append(first + np.arange(16))
        return bands

    def draw_path(self, bands, key):
        M, P, grid, (C, S) = self.model.M, self.P, self.grid, self.running_sums()
        rate = 256 * M**3 / (self.model.spread * self.model.spread) / C[2 * P]

        def loss(i, j):
            return (grid[i] - grid[j]) * ((grid[i] + grid[j]) * C[i + j + 1] - S[i + j + 1] * 2)

        i = bands[M - 1]
        G = {M - 1: np.where(i < P, grid[i] * (grid[i] * C[2 * P] - S[2 * P] * 2) * -rate, IMPOSSIBLE)}
        for m in reversed(range(M - 1)):
            i, j = bands[m][:, None], bands[m + 1]  # a row of v for each i
            v = np.where(i < j, loss(i, j) * -rate + G[m + 1], IMPOSSIBLE)
            best = v.max(axis=1)
            G[m] = best + log(sum_in_order(exp(v - best[:, None])))

        path = []
        for m, j in enumerate(bands):
            v = np.where(path[-1] < j, loss(j, path[-1]) * rate + G[m], IMPOSSIBLE) if path else G[m]
            running = np.cumsum(exp(v - v.max()))
            target = uniform(key, m) * running[15]
            path.append(j[next((index for index in range(16) if running[index] > target), 15)])
        return path

    def cell(self, values, m):
        model, M = self.model, self.model.M
        value, below, above = values[m], values[max(m - 1, 0)], values[min(m + 1, M - 1)]
        threshold = (value + above) / 2 if m < M - 1 else inf
        magnitude, width, severity = abs(value), (above - below) / 2, 0
        if m == M - 1 or (m == 0 and M > 2):
            severity = min(3 * magnitude / self.expand(1 - 1 / M) - 1.5, 1)
            magnitude, width = max(magnitude * model.overload, 1.25), width * 4
        elif below * above <= 0:
            magnitude = min(magnitude, 0.75)
        boost_gain = 1 + model.boost_growth * severity if severity > 0 else model.boost_decay
        boost_step = (
            (model.boost_step - model.boost_growth) * severity if severity > 0 else 1 - model.boost_decay
        )
        return Level(*f32([value, threshold, magnitude, width * width / 12, boost_gain, boost_step]))
