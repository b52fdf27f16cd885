"""From a mass function to a decision: a set of labels, or an act."""

from belieftrees.decision._best_set import BestSet, best_set, best_sets
from belieftrees.decision._dominance import interval_dominance

__all__ = ["BestSet", "best_set", "best_sets", "interval_dominance"]
