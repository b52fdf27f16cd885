"""`rule="auto"`: learn from unseen rows how far to trust the ensemble.

Averaging treats the trees as one source, so a forest is underconfident. `pool` sharpens it into
probabilities, and `caution` then hands part of the leaves' ignorance back to the frame if the
utility in use gains by that. A model that was trained to give probabilities has those pooled, and
is left alone unless that helps.
"""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from belieftrees import MassArray
from belieftrees._storage import view
from belieftrees._storage.columns import as_dense
from belieftrees._utils import Floats, Ints, Label, check_stored, chunks
from belieftrees.utility import discounts_up_to
from belieftrees_adapters._evidence.fitted import FittedModel
from belieftrees_adapters._models.base import Rows
from belieftrees_adapters._rules.base import BestSetRule, CalibratedRule
from belieftrees_adapters._rules.pool import Pool, fit_pool
from belieftrees_adapters._rules.pool_kernels import fill_shares
from belieftrees_adapters._rules.unseen import Origin, UnseenRows

# From one vote per tree (0) to a vote in proportion to the rows in its leaf (16).
STRENGTHS = (0.0, 2.0, 16.0)
_IGNORANCE_READING = 1

# Between them, their powers decide how far a very small probability is believed.
_FLOORS = (1e-2, 1e-4, 1e-6)

_CHECKING_FOLDS = 3

# If pooling brings the Brier score below this share, the model may have learned wrong labels, and
# their noise is left out. A model that is about right keeps it, or its log loss would rise.
_CLEARLY_LOWER = 0.9

_CAUTIONS = (0.1, 0.25, 0.5, 1.0)
_STANDARD_ERRORS = 2

# More rows than this change the few parameters little, and only cost time.
_MOST_ROWS = 20_000
_MOST_CELLS = 2_000_000

# Rows × classes that are pooled at a time, so that the temporaries stay in the processor's cache.
_CELLS_POOLED = 1 << 15


@dataclass(frozen=True, eq=False)
class AutoCalibration:
    """What `rule="auto"` chose: the classifier's `calibration_`.

    Attributes:
        source: `"out-of-bag"`, `"held-out"` or `"cross-validated"`.
        n_rows: The number of rows that it learned from.
        powers: For each s, the power to which the averaged singleton masses are raised; or for a
            model that is read by its probabilities, the power for each floor that is added to
            them. It is empty if the model was left alone.
        sharpening: The sum of the powers. Above 1, the ensemble was underconfident.
        label_noise: The estimated share of labels that are as good as random.
        caution: The share of the leaves' ignorance (at s = 2) that stays on the frame.
        class_offsets: What is added to each class's logarithm.
    """

    source: Origin
    n_rows: int
    powers: dict[float, float]
    sharpening: float
    label_noise: float
    caution: float
    class_offsets: dict[Label, float] = field(repr=False)
    _pool: Pool | None = field(repr=False)


class Auto(BestSetRule, CalibratedRule):
    depends_on = "utility", "pessimism", "max_size", "ordered"

    def masses(self, rows: Rows) -> MassArray:
        if (pool := self.calibration._pool) is None:
            return self.fitted.probabilities(rows)
        if pool.floors is None:
            columns = _columns(self.fitted.averaged(rows, STRENGTHS))
        else:
            columns = _columns([self.fitted.probabilities(rows)]) * len(_FLOORS)
        hedged = np.empty(columns[0].shape)
        for part in chunks(len(hedged), _CELLS_POOLED // len(self.fitted.frame)):
            readings = np.stack([own[part] for own in columns], axis=2)
            pooled = pool.probabilities(_shares(readings))
            hedged[part] = _hedged(pooled, readings, self.calibration.caution)
        return view.from_singletons(hedged, self.fitted.frame)

    def calibrate(self, unseen: UnseenRows) -> AutoCalibration:
        frame, known = self.fitted.frame, np.flatnonzero(unseen.codes >= 0)
        if len(known) <= 1:
            raise ValueError(
                f"rule='auto' needs more than one sample to learn from, and has {len(known)} "
                f"{unseen.source} rows; use a rule such as 'cdm_ave'"
            )
        most = min(_MOST_ROWS, _MOST_CELLS // len(frame))
        unseen = unseen.select(np.sort(np.random.default_rng(0).permutation(known)[:most]))
        unseen.warn_of_absent_classes("keeps its uncorrected probability")
        unseen.warn_of_copies()
        codes, offsets = unseen.codes, dict.fromkeys(frame, 0.0)
        if self.fitted.is_best_read_by_members:
            readings = unseen.by_chunk(lambda part: _readings(part.averaged(*STRENGTHS)))
            pool, keys = fit_pool(_shares(readings), codes), STRENGTHS
            caution = _best_caution(self, pool, readings, codes)
        else:
            shares = _shares(unseen.by_chunk(lambda part: _own_readings(part.fitted, part.rows)))
            if (helpful := _pool_that_helps(shares, codes)) is None:
                return AutoCalibration(unseen.source, len(codes), {}, 1.0, 0.0, 0.0, offsets, None)
            pool, keys, caution = helpful, _FLOORS, 0.0
        offsets |= zip(compress(frame, pool.corrected), pool.offsets.tolist(), strict=True)
        return AutoCalibration(
            source=unseen.source,
            n_rows=len(codes),
            powers=dict(zip(keys, pool.powers.tolist(), strict=True)),
            sharpening=float(pool.powers.sum()),
            label_noise=pool.noise,
            caution=caution,
            class_offsets=offsets,
            _pool=pool,
        )

    @staticmethod
    def restore(fields: dict[str, Any], n_classes: int) -> AutoCalibration:
        if pool := fields["_pool"] and Pool(**fields["_pool"]):
            terms = (
                np.zeros(pool.offsets.shape * 2)
                if pool.confusion_terms is None
                else pool.confusion_terms
            )
            check_stored(
                "the calibration's terms",
                pool.corrected.shape == (n_classes,) and terms.shape == (pool.corrected.sum(),) * 2,
                pool.offsets.shape == terms.shape[:1] and pool.powers.shape == (len(STRENGTHS),),
                all(np.isfinite(part).all() for part in (pool.powers, pool.offsets, terms)),
                0 <= fields["caution"] <= 1 and 0 <= pool.noise <= 1,
                pool.floors is None or np.array_equal(pool.floors > 0, [True] * len(_FLOORS)),
            )
        return replace(AutoCalibration(**fields), _pool=pool)


def _readings(masses: list[MassArray]) -> Floats:
    """Return the averaged masses, shaped (rows, classes and then the frame, strengths)."""
    return np.stack(_columns(masses), axis=2)


def _columns(masses: list[MassArray]) -> list[Floats]:
    if len(masses[0].frame) == 1:
        return [np.tile([1.0, 0.0], (len(array), 1)) for array in masses]
    return [as_dense(view.matrix(array)) for array in masses]


def _own_readings(fitted: FittedModel, rows: Rows) -> Floats:
    return _readings([fitted.probabilities(rows)] * len(_FLOORS))


def _pool_that_helps(shares: Floats, codes: Ints) -> Pool | None:
    """Pool the model's own probabilities, if that gains on rows that the pool has not seen."""
    own, pooled, floors = shares[:, :, 0], np.empty(shares.shape[:2]), np.array(_FLOORS)
    folds = np.argsort(np.argsort(codes, kind="stable")) % _CHECKING_FOLDS
    for is_judged in (folds == fold for fold in np.unique(folds)):
        pool = fit_pool(shares[~is_judged], codes[~is_judged], floors)
        pooled[is_judged] = replace(pool, keeps_noise=True).probabilities(shares[is_judged])
    truth = codes[:, None] == np.arange(own.shape[1])
    gains = np.log(np.maximum(pooled[truth], 1e-15) / np.maximum(own[truth], 1e-15))
    is_far_off = ((pooled - truth) ** 2).sum() < _CLEARLY_LOWER * ((own - truth) ** 2).sum()
    if not is_far_off and gains.mean() <= _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)):
        return None
    return replace(fit_pool(shares, codes, floors), keeps_noise=not is_far_off)


def _shares(readings: Floats) -> Floats:
    shares = np.empty(readings[:, :-1].shape)
    fill_shares(np.ascontiguousarray(readings), shares)
    return shares


def _hedged(probabilities: Floats, readings: Floats, caution: float) -> Floats:
    ignorance = caution * np.minimum(readings[:, -1:, _IGNORANCE_READING], 1)
    return np.hstack([probabilities * (1 - ignorance), ignorance])


def _best_caution(rule: Auto, pool: Pool, readings: Floats, codes: Ints) -> float:
    """Keep some ignorance only if the utility rises by clearly more than chance would give."""
    probabilities = pool.probabilities(_shares(readings))
    n_rows, n_classes = probabilities.shape

    def rewards(caution: float) -> Floats:
        masses = view.from_singletons(_hedged(probabilities, readings, caution), rule.fitted.frame)
        members = rule.chosen(masses)
        sizes = members.sum(axis=1)
        # A random label lies in a set of k classes k / K of the time: that is no merit.
        earned = members[np.arange(n_rows), codes] - pool.noise * sizes / n_classes
        worth: Floats = discounts_up_to(rule.settings.utility, sizes.max())[sizes] * earned
        return worth

    plain, sure_gains = rewards(0), {0.0: 0.0}
    for caution in _CAUTIONS:
        gains = rewards(caution) - plain
        sure_gains[caution] = gains.mean() - _STANDARD_ERRORS * gains.std() / np.sqrt(n_rows)
    return max(sure_gains, key=sure_gains.__getitem__)
