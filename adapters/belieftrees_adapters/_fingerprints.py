"""Recognise training rows when they come back as held-out ones."""

import numpy as np
from scipy.stats import binom

from belieftrees._rows import chunks
from belieftrees._types import Ints, Words
from belieftrees_adapters._ensemble import Ensemble, Rows, take

_CELLS_PER_CHUNK = 1 << 20

# New rows may match this much more often than training rows match each other, as under drift.
_ALLOWANCE = 0.05
_FALSE_ALARMS = 1e-6
_FEWEST_FOR_EQUALITY = 30


def fingerprints(ensemble: Ensemble, rows: Rows, codes: Ints) -> Words:
    """Hash each row's class and leaves, so that the container and the dtype make no difference."""
    prints = codes.astype(np.uint64)
    for chunk in chunks(len(codes), _CELLS_PER_CHUNK // ensemble.leaves_per_row):
        trace = ensemble.trace(take(rows, chunk))
        marks = trace.astype(np.uint64) if trace.dtype.kind == "i" else trace.view(np.uint64)
        mixers = np.random.default_rng(0).integers(2**63, size=marks.shape[1], dtype=np.uint64)
        prints[chunk] += np.einsum("ij,j->i", marks, 2 * mixers + 1)
    return np.sort(prints)


def share_rows(training: Words, others: Words) -> bool:
    """Say whether `others` match training rows more often than new rows would.

    Discrete data and shallow trees make new rows match too. How often is shown by the training
    rows that match another training row.
    """
    if len(training) >= _FEWEST_FOR_EQUALITY and np.array_equal(training, others):
        return True
    counts = np.unique(training, return_counts=True)[1]
    chance = counts[counts > 1].sum() / len(training) + _ALLOWANCE + 2 / np.sqrt(len(training))
    matches = np.isin(others, training).sum()
    return bool(binom.sf(matches - 1, len(others), min(chance, 1)) < _FALSE_ALARMS)
