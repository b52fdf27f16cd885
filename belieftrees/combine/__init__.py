"""Rules that combine several mass functions into one."""

from belieftrees.combine._average import average, vote
from belieftrees.combine._conjunctive import conflict, conjunctive, dempster

__all__ = ["average", "conflict", "conjunctive", "dempster", "vote"]
