"""Pictures of masses, sets and subsets. Each function takes `ax=` and returns the Axes.

They need matplotlib, which comes with the `plot` extra.
"""

__all__: list[str] = []
