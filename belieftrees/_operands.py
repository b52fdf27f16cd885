"""Checks of the masses that a function is given."""

from belieftrees.array import MassArray
from belieftrees.mass import MassFunction


def check_evidence(m: object) -> None:
    if not isinstance(m, MassFunction | MassArray):
        raise TypeError(f"expected a MassFunction or a MassArray, not {type(m).__name__}")


def check_single(m: object, what: str) -> None:
    if not isinstance(m, MassFunction):
        remedy = "; call it on each row" if isinstance(m, MassArray) else ""
        raise TypeError(f"{what} takes one MassFunction, not {type(m).__name__}{remedy}")
