"""Strategies, brute-force definitions and data locations that several test files share."""

from fractions import Fraction
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import strategies as st
from scipy.signal import lfilter

import belieftrees as bt

ROOT = Path(__file__).parent.parent


def shared_file(name):
    """Return a file of the reference folder beside the checkout, or skip the test."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"{name} is not distributed with the project, and ../shared does not hold it")
    return path


def all_subsets(frame, *, empty=False):
    """Smaller subsets first, then earlier labels."""
    sizes = range(0 if empty else 1, len(frame) + 1)
    return [frozenset(labels) for size in sizes for labels in combinations(frame, size)]


def brute_bel(m, subset):
    return sum(value for focal, value in m.items() if focal and focal <= subset)


def brute_pl(m, subset):
    return sum(value for focal, value in m.items() if focal & subset)


def in_floats(m):
    return bt.MassFunction({focal: float(value) for focal, value in m.items()}, m.frame)


def frames(max_size=6, *, wide=False):
    """Frames of 1 to `max_size` labels; with `wide`, also some around and above 64."""
    sizes = st.integers(1, max_size)
    if wide:
        sizes |= st.sampled_from([63, 64, 65, 130])
    return sizes.map(lambda size: bt.Frame([f"c{position}" for position in range(size)]))


@st.composite
def masses(draw, frame=None, *, max_focal=6, empty=False, quasi_bayesian=False):
    """Exact masses with small denominators, so that ties are common."""
    frame = draw(frames()) if frame is None else frame
    full = 2 ** len(frame) - 1
    masks = st.integers(0, len(frame) - 1).map(lambda position: 1 << position) | st.just(full)
    if not quasi_bayesian:
        masks |= st.integers(0 if empty else 1, full)
    weights = draw(st.dictionaries(masks, st.integers(1, 6), min_size=1, max_size=max_focal))
    focal = {frame.decode(mask): Fraction(weight) for mask, weight in weights.items()}
    return bt.MassFunction(focal, frame, rest="rescale")


@st.composite
def mass_lists(draw, min_size=1, max_size=4, *, wide=False, **options):
    """Several exact masses on one frame."""
    frame = draw(frames(wide=wide))
    return draw(st.lists(masses(frame, **options), min_size=min_size, max_size=max_size))


def series(rng, n_rows, n_columns, correlation):
    """Columns that each follow their own past, with a standard normal distribution."""
    steps = rng.normal(size=(n_rows + 1000, n_columns))
    return lfilter([(1 - correlation**2) ** 0.5], [1, -correlation], steps, axis=0)[1000:]
