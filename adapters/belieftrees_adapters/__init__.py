"""Tree ensembles as evidence: model -> leaves -> counts -> masses -> sets.

Import these names from `belieftrees.adapters`.
"""

from belieftrees_adapters._classifier import CautiousForestClassifier
from belieftrees_adapters._wrapped import predict_mass, predict_set

__all__ = [
    "CautiousForestClassifier",
    "predict_mass",
    "predict_set",
]
