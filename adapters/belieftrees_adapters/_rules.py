"""The rules of the classifier: which mass each one builds, and how it decides."""

import numpy as np

from belieftrees._types import Floats
from belieftrees.array import MassArray
from belieftrees.decision._objective import TIE_TOLERANCE
from belieftrees.frame import Frame
from belieftrees.sets import SetArray

RULES = ("cdm_ave", "cdm_vote", "ave", "mva", "ndc")
VOTING_RULES = ("cdm_vote", "mva")


def bayesian_masses(probabilities: Floats, frame: Frame) -> MassArray:
    values = np.zeros((len(probabilities), len(frame) + 1))
    values[:, :-1] = probabilities
    values /= values.sum(axis=1, keepdims=True)  # Boosters add up in single precision.
    return MassArray._from_singletons(values, frame)


def least_opposed(votes: MassArray) -> SetArray:
    """Keep the classes that the fewest members leave out of their vote."""
    support = votes.contour()
    best = support.max(axis=1, keepdims=True)
    return SetArray._adopt(support >= best - TIE_TOLERANCE, votes.frame)
