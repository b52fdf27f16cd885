"""One budget for more rows than fit in memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from belieftrees._utils import Bools, Ints, Number
from belieftrees.decision._acts.budget import (
    UNCAPPED,
    Claims,
    allocate,
    check_scores_acts,
    checked_caps,
    leading_rows,
)
from belieftrees.decision._acts.choose import ChoiceArray
from belieftrees.decision._acts.expectations import Numbers
from belieftrees.decision._acts.problem import Preference
from belieftrees.decision._acts.table import Acts

# The share of a cap that doubt alone can take from rows whose own risk has earned it.
_SHARE_FOR_DOUBT = 0.1


class Ledger:
    """Gives what `choose` would for all the batches as one array, and holds only their gains.

    `note` every batch, `share_out` the budget, and ask for the `best` of each in the same order.

    Masses that were discounted for doubt in the model may come with the undiscounted ones. A row
    then competes by its own risk, and doubt alone gets a tenth of a cap and whatever is left over.
    """

    def __init__(
        self, acts: Acts, criterion: str, pessimism: Number | None, budget: Mapping[Any, Number]
    ) -> None:
        self._acts, self._budget = acts, budget
        check_scores_acts(Preference.checked(criterion, pessimism))
        self._capped = np.array(list(checked_caps(budget, acts, 0)))
        self._demand, self._n_rows = np.zeros(len(self._capped), np.intp), 0
        self._gains: list[Numbers] = []
        self._own_gains: list[Numbers] = []
        self._given: Ints | None = None

    def note(self, choice: ChoiceArray, undiscounted: ChoiceArray | None = None) -> None:
        """Take a batch's choice without a budget."""
        self._demand += np.asarray(choice.best)[:, self._capped].sum(axis=0)
        self._n_rows += len(choice)
        self._gains.append((claims := self._claims(choice)).gains)
        if undiscounted is not None:
            self._own_gains.append(
                undiscounted._gains(self._capped, undiscounted.scores[claims.wanting].T)
            )

    def share_out(self) -> None:
        caps = list(checked_caps(self._budget, self._acts, self._n_rows).values())
        gains, self._gains = np.hstack(self._gains), []
        if not (is_binding := self._demand > caps).any():
            return
        must_assign = len(caps) == len(self._acts)
        if self._own_gains:
            own_gains, self._own_gains = np.hstack(self._own_gains), []
            gains = _bounding_doubt(gains, own_gains, caps, is_binding, must_assign)
        self._given = allocate(gains, caps, must_assign=must_assign)

    def best(self, choice: ChoiceArray) -> Bools:
        """Return the next batch's acts within the budget, shaped (rows, acts)."""
        if self._given is None:
            return np.asarray(choice.best)
        claims = self._claims(choice)
        own, self._given = np.split(self._given, [len(claims.wanting)])
        return claims.settled(own).T

    def _claims(self, choice: ChoiceArray) -> Claims:
        return choice._claims(self._capped, np.asarray(choice.best).T, choice.scores.T)


def _bounding_doubt(
    gains: Numbers, own_gains: Numbers, caps: list[int], is_binding: Bools, must_assign: bool
) -> Numbers:
    """Return each row's own gains, but the discounted ones for the few that doubt may promote."""
    # Doubt can still keep a row from an act, as from a loan that it would otherwise get.
    earned = own_gains if must_assign else np.minimum(own_gains, gains)
    given = allocate(earned, caps, must_assign=must_assign)
    spent = np.bincount(given[given != UNCAPPED], minlength=len(caps))
    places = np.maximum(np.floor(_SHARE_FOR_DOUBT * np.array(caps)), caps - spent)
    granted = np.where(given == UNCAPPED, 0, gains[given, np.arange(len(given))])
    for act in np.flatnonzero(is_binding):
        denied = np.where(gains[act] > earned[act], gains[act] - granted, 0)
        promoted = leading_rows(denied, int(places[act]))
        earned[:, promoted] = gains[:, promoted]
    return earned
