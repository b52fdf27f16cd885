"""Random masses, and the same masses as the other belief-function libraries hold them."""

import evidencelib
import numpy as np
import pyds
from evtools.dsvector import DSVector

import belieftrees as bt


def labels(count: int) -> bt.Frame:
    return bt.Frame([f"c{position}" for position in range(count)])


def random_mass(
    rng: np.random.Generator, frame: bt.Frame, n_focal: int, density: float = 0.5
) -> bt.MassFunction:
    """Draw a mass on the frame and on subsets that hold each label with probability `density`."""
    names, subsets = np.array(frame.labels), {frozenset(frame): None}
    while len(subsets) < n_focal:
        if subset := frozenset(names[rng.random(len(frame)) < density].tolist()):
            subsets[subset] = None
    return bt.MassFunction(dict(zip(subsets, rng.dirichlet(np.ones(n_focal)), strict=True)), frame)


def for_pyds(m: bt.MassFunction) -> pyds.MassFunction:
    return pyds.MassFunction(dict(m.items()))


def for_evtools(m: bt.MassFunction) -> DSVector:
    return DSVector.from_sparse(list(m.frame), dict(m.items()))


def for_evidencelib(*masses: bt.MassFunction) -> list[evidencelib.MassFunction]:
    frame = evidencelib.Frame.dst(list(masses[0].frame))
    return [frame.mass({"|".join(s): value for s, value in m.items()}) for m in masses]


def check_agreement(ours: bt.MassFunction, theirs: dict[frozenset, float], peer: str) -> None:
    difference = dict(theirs)
    for subset, value in ours.items():
        difference[subset] = difference.get(subset, 0) - value
    if max(map(abs, difference.values())) > 1e-9:
        raise AssertionError(f"the masses differ from those of {peer}")
