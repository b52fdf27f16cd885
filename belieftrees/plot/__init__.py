"""Pictures of masses, sets and subsets. Each function takes `ax=` and returns the Axes.

They need matplotlib, which comes with the `plot` extra.
"""

from belieftrees.plot._geometry import epsilon_boxes, study

__all__ = ["epsilon_boxes", "study"]
