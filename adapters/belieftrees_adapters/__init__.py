"""Tree ensembles as evidence: model -> leaves -> counts -> masses -> sets.

Import these names from `belieftrees.adapters`.
"""

from belieftrees_adapters._auto import AutoCalibration
from belieftrees_adapters._certify import Certificate, certify
from belieftrees_adapters._classifier import CautiousForestClassifier
from belieftrees_adapters._conformal import ConformalCalibration
from belieftrees_adapters._dask import dask_predict_mass, dask_predict_set
from belieftrees_adapters._explain import RowExplanation
from belieftrees_adapters._importance import feature_importance
from belieftrees_adapters._leaf_counts import LeafCounts
from belieftrees_adapters._margins import Margins, margins
from belieftrees_adapters._rule_distance import rule_distance
from belieftrees_adapters._study import Study, representativeness_study
from belieftrees_adapters._wrapped import predict_mass, predict_set

__all__ = [
    "AutoCalibration",
    "CautiousForestClassifier",
    "Certificate",
    "ConformalCalibration",
    "LeafCounts",
    "Margins",
    "RowExplanation",
    "Study",
    "certify",
    "dask_predict_mass",
    "dask_predict_set",
    "feature_importance",
    "margins",
    "predict_mass",
    "predict_set",
    "representativeness_study",
    "rule_distance",
]
