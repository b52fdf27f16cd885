"""The combination rules straight from their definitions, for the tests to compare with."""

import math
from collections import defaultdict
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import belieftrees as bt
from tests.support import all_subsets


def by_choices(sources, hand_out):
    """Go through every choice of one focal set per source."""
    result = defaultdict(Fraction)
    for choice in product(*(m.items() for m in sources)):
        sets, values = zip(*choice, strict=True)
        for subset, share in hand_out(sets, values):
            result[subset] += share * math.prod(values)
    return bt.MassFunction(result, sources[0].frame)


def conjunctive(*sources):
    return by_choices(sources, lambda sets, _: [(frozenset.intersection(*sets), 1)])


def dempster(*sources):
    combined = conjunctive(*sources)
    return combined if combined[()] == 1 else combined.normalize()


def disjunctive(*sources):
    return by_choices(sources, lambda sets, _: [(frozenset.union(*sets), 1)])


def yager(*sources):
    frame = frozenset(sources[0].frame)
    return by_choices(sources, lambda sets, _: [(frozenset.intersection(*sets) or frame, 1)])


def dubois_prade(*sources):
    return by_choices(
        sources, lambda sets, _: [(frozenset.intersection(*sets) or frozenset.union(*sets), 1)]
    )


def pcr6(*sources):
    def hand_out(sets, values):
        common = frozenset.intersection(*sets)
        shares = [value / sum(values) for value in values]
        return [(common, 1)] if common else zip(sets, shares, strict=True)

    return by_choices(sources, hand_out)


def average(*sources):
    focal = {subset for m in sources for subset in m}
    means = {subset: sum(m[subset] for m in sources) / len(sources) for subset in focal}
    return bt.MassFunction(means, sources[0].frame)


def murphy(*sources):
    mean = result = average(*sources)
    for _ in sources[1:]:
        result = dempster(result, mean)
    return result


def vote(*sources):
    def ballot(m):
        highest = max(m.bel(label) for label in m.frame)
        kept = frozenset(label for label in m.frame if m.pl(label) >= highest)
        return bt.MassFunction({kept: 1}, m.frame)

    return average(*map(ballot, sources))


def conjunctive_weights(m):
    subsets = all_subsets(m.frame, empty=True)
    q = {subset: m.q(subset) for subset in subsets}
    return {
        a: math.prod(q[b] ** (-1) ** (len(b - a) + 1) for b in subsets if a <= b)
        for a in subsets[:-1]
    }


def assert_close(actual, expected, tolerance=1e-9):
    """Require the same focal sets, and each mass right in proportion to its own size."""
    floats = {mask: float(value) for mask, value in expected._masses.items() if float(value)}
    assert actual.frame == expected.frame
    assert actual._masses == pytest.approx(floats, rel=tolerance, abs=1e-320)


def random_mass(rng, frame, n_focal, *, ignorance=False):
    """A float mass on distinct non-empty subsets, each label being in a subset half the time."""
    masks = {2 ** len(frame) - 1} if ignorance else set()
    while len(masks) < n_focal:
        masks.add(int.from_bytes(rng.bytes(len(frame) // 8 + 1)) % (2 ** len(frame) - 1) + 1)
    values = rng.dirichlet(np.ones(n_focal)).tolist()
    return bt.MassFunction(dict(zip(map(frame.decode, masks), values, strict=True)), frame)


def exactly(m):
    """The Fractions that the floats of a mass are, rescaled to sum to 1."""
    return bt.MassFunction({s: Fraction(value) for s, value in m.items()}, m.frame, rest="rescale")
