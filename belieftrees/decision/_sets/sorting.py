"""The best set of quasi-Bayesian masses: for each size, it holds the heaviest labels."""

from itertools import accumulate

import numpy as np

from belieftrees._utils import TIE_TOLERANCE, Bools, Floats, chunks
from belieftrees.decision._sets.objective import Objective

# Keeps the temporaries of one chunk in the processor's cache.
_CELLS_PER_CHUNK = 1 << 16

# From this many rows on, it pays to set aside those with a clear winner.
_MANY_ROWS = 256

# Up to this many labels, a single row is sooner decided in plain Python.
_FEW_LABELS = 100


def best_by_sorting(values: Floats, objective: Objective) -> Bools:
    """Decide each row of a (rows, K + 1) matrix: the mass of each label, then of the frame."""
    if len(values) == 1 and values.shape[1] <= _FEW_LABELS:
        return np.array([_one_row(values[0].tolist(), objective)])
    if len(values) < _MANY_ROWS or objective.max_size == 1:
        return _sorted(values, objective)
    discounts, optimism = objective.discounts, 1 - float(objective.pessimism)
    members, is_clear = np.empty((len(values), values.shape[1] - 1), np.bool_), []
    for rows in chunks(len(values), _CELLS_PER_CHUNK // members.shape[1]):
        # NumPy reduces short rows slowly, and long ones sooner than it transposes them.
        columns = np.asarray(values[rows].T, order="C" if values.shape[1] <= 32 else "K")
        heaviest, total = columns[:-1].max(axis=0), columns.sum(axis=0) + 4 * TIE_TOLERANCE
        # A label with most of the mass wins if no larger set would, even with all of the mass.
        worth = discounts[1] * (heaviest + optimism * columns[-1])
        is_clear.append((2 * heaviest > total) & (worth > discounts[2:].max() * total))
        members[rows] = (columns[:-1] == heaviest).T
    others = np.flatnonzero(~np.concatenate(is_clear))
    members[others] = _sorted(values.take(others, axis=0), objective)
    return members


def _one_row(values: list[float], objective: Objective) -> list[bool]:
    """The plain twin of `_sorted`, with the same arithmetic."""
    *singletons, ignorance = values
    discounts, optimism = objective.discounts[1:].tolist(), 1 - float(objective.pessimism)
    heaviest = sorted(singletons, reverse=True)[: objective.max_size]
    support = [total + optimism * ignorance for total in accumulate(heaviest)]
    if objective.max_size == len(singletons):
        support[-1] += (1 - optimism) * ignorance
    worth = [total * discount for total, discount in zip(support, discounts, strict=True)]
    enough = max(worth) - TIE_TOLERANCE
    last = next(at for at, value in enumerate(worth) if value >= enough)

    lowest, highest = heaviest[last] - TIE_TOLERANCE, heaviest[last] + TIE_TOLERANCE
    chosen = [mass >= lowest for mass in singletons]
    if sum(chosen) > last + 1:
        tied = [at for at, mass in enumerate(singletons) if lowest <= mass <= highest]
        for at in tied[last + 1 - sum(chosen) :]:
            chosen[at] = False
    return chosen


def _sorted(values: Floats, objective: Objective) -> Bools:
    n_rows, n_labels = len(values), values.shape[1] - 1
    discounts, optimism = objective.discounts[1:], 1 - float(objective.pessimism)
    members = np.empty((n_rows, n_labels), np.bool_)
    for rows in chunks(n_rows, _CELLS_PER_CHUNK // n_labels):
        singletons, ignorance = values[rows, :-1], values[rows, -1]
        heaviest = np.sort(singletons, axis=1)[:, ::-1][:, : objective.max_size]
        support = heaviest.cumsum(axis=1)
        if optimism:
            support += optimism * ignorance[:, None]
        if objective.max_size == n_labels:
            support[:, -1] += (1 - optimism) * ignorance
        worth = support * discounts
        last = (worth >= worth.max(axis=1, keepdims=True) - TIE_TOLERANCE).argmax(axis=1)

        lightest = heaviest[np.arange(len(last)), last][:, None]
        chosen = singletons >= lightest - TIE_TOLERANCE
        surplus = chosen.sum(axis=1) - (last + 1)
        if (crowded := np.flatnonzero(surplus)).size:  # Of labels that tie, drop the later ones.
            tied = chosen[crowded] & (singletons[crowded] <= lightest[crowded] + TIE_TOLERANCE)
            from_the_end = tied[:, ::-1].cumsum(axis=1)[:, ::-1]
            chosen[crowded] &= ~(tied & (from_the_end <= surplus[crowded, None]))
        members[rows] = chosen
    return members
