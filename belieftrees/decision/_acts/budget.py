"""Caps on how many rows may take an act, and the rows on which each is best spent."""

import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from belieftrees._utils import Bools, Floats, Ints, as_count, as_number, as_written, list_labels
from belieftrees.decision._acts.expectations import Numbers
from belieftrees.decision._acts.problem import Preference
from belieftrees.decision._acts.table import Acts
from belieftrees.errors import InputError

# The least that HiGHS takes. Gains are scaled so that it is a share of the largest.
_SOLVER_TOLERANCE = 1e-10

UNCAPPED = -1


class Claims(NamedTuple):
    """What some rows ask of a budget.

    Attributes:
        capped: The positions of the capped acts.
        fallback: Each row's best acts among those with no cap, shaped (acts, rows).
        wanting: The rows that would do better with a capped act.
        gains: By how much, shaped (capped acts, wanting rows).
    """

    capped: Ints
    fallback: Bools
    wanting: Ints
    gains: Numbers

    def settled(self, given: Ints) -> Bools:
        """A row gets the capped act that `allocate` gave it, or else its fallback."""
        best, is_given = self.fallback.copy(), given != UNCAPPED
        best[:, self.wanting[is_given]] = False
        best[self.capped[given[is_given]], self.wanting[is_given]] = True
        return best


def check_scores_acts(preference: Preference) -> None:
    if not preference.scores_acts:
        raise ValueError(
            f"a budget is spent where it saves most, but {preference.criterion!r} gives acts no "
            "score to compare; use a criterion such as 'maximin' or 'pignistic'"
        )


def checked_caps(budget: Mapping[Any, Any], acts: Acts, n_rows: int) -> dict[int, int]:
    """Return the most rows for each capped act, by the act's position."""
    if not isinstance(budget, Mapping):
        raise TypeError(f"budget must map acts to caps, as in {{'refer': 0.1}}, not be {budget!r}")
    if unknown := [act for act in budget if act not in acts.names]:
        raise InputError(
            f"the budget names {list_labels(unknown)}, but the acts are {list_labels(acts.names)}"
        )
    caps = {
        position: min(n_rows, _as_rows(budget[act], f"the budget of {act!r}", n_rows))
        for position, act in enumerate(acts.names)
        if act in budget
    }
    if len(caps) == len(acts) and sum(caps.values()) < n_rows:
        raise InputError(
            f"the budget caps every act, and leaves room for {sum(caps.values()):,} of the "
            f"{n_rows:,} rows; raise a cap, or leave an act without one"
        )
    return caps


def _as_rows(cap: object, what: str, n_rows: int) -> int:
    if isinstance(cap, Integral):
        return as_count(cap, what, 0)
    if not 0 <= (share := as_number(cap, what)) <= 1:
        raise InputError(
            f"{what} must be a share from 0 to 1, or a whole number of rows, not {cap}"
        )
    return math.floor(as_written(share) * n_rows)


def allocate(gains: Numbers, caps: list[int], *, must_assign: bool) -> Ints:
    """Give each row a capped act, or `UNCAPPED`, so that the gains add up to the most.

    `gains` is shaped (capped acts, rows). Unless every row must get an act, only positive gains
    are taken.
    """
    given = np.full(gains.shape[1], UNCAPPED, np.int32)
    if must_assign:
        acts, rows = np.indices(gains.shape).reshape(2, -1)
    else:
        # However the other acts are spent, they cannot use up all of an act's leading rows.
        leading = [
            leading_rows(own, sum(caps) * (cap > 0)) for own, cap in zip(gains, caps, strict=True)
        ]
        acts, rows = (
            np.repeat(np.arange(len(caps)), list(map(len, leading))),
            np.concatenate(leading),
        )
    if must_assign or (np.count_nonzero(caps) > 1 and len(rows)):
        taken = _transport(gains[acts, rows].astype(np.float64), acts, rows, caps, must_assign)
        acts, rows = acts[taken], rows[taken]
    given[rows] = acts
    return given


def leading_rows(gains: Numbers, count: int) -> Ints:
    """Return the rows that gain most, and of equals the earlier."""
    least = np.partition(gains, -count)[-count] if 0 < count < len(gains) else 0
    rows = np.flatnonzero((gains > 0) & (gains >= least))
    return rows[np.argsort(-gains[rows], kind="stable")[:count]]


def _transport(gains: Floats, acts: Ints, rows: Ints, caps: list[int], must_assign: bool) -> Ints:
    """Choose among pairs of an act and a row. The corners of this linear program are whole."""
    from scipy.optimize import linprog
    from scipy.sparse import csr_array, vstack

    _, rows = np.unique(rows, return_inverse=True)
    ones, pairs = np.ones(len(gains)), np.arange(len(gains))
    by_act = csr_array((ones, (acts, pairs)), (len(caps), len(gains)))
    by_row, once = csr_array((ones, (rows, pairs))), np.ones(rows.max() + 1)
    limits: dict[str, Any] = (
        {"A_ub": by_act, "b_ub": caps, "A_eq": by_row, "b_eq": once}
        if must_assign
        else {"A_ub": vstack([by_act, by_row]), "b_ub": np.append(caps, once)}
    )
    costs = -gains / (np.abs(gains).max() or 1)
    options: Any = {"dual_feasibility_tolerance": _SOLVER_TOLERANCE, "presolve": False}
    result = linprog(costs, bounds=(0, 1), method="highs-ipm", options=options, **limits)
    if result.x is None or not result.success:
        raise RuntimeError(f"SciPy could not share out the budget: {result.message}")
    return np.flatnonzero(result.x > 0.5)
