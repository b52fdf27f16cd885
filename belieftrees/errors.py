"""The two failures that a program may want to tell from other bad input."""

__all__ = ["TotalConflictError", "WorkLimitError"]


class TotalConflictError(ValueError):
    """All the mass lies on the empty set, so nothing is left to normalise."""


class WorkLimitError(ValueError):
    """The job is past a stated limit on work that grows exponentially."""
