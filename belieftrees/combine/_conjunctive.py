"""The conjunctive rule, Dempster's rule and the conflict."""

from typing import Any

import numpy as np

from belieftrees.combine._sources import Singles, Source, all_exact, apply
from belieftrees.errors import TotalConflictError
from belieftrees.mass import MassFunction


def _fold(sources: Singles) -> MassFunction:
    combined: Any = {sources[0].frame._full: 1 if all_exact(sources) else 1.0}
    for source in sources:
        products: Any = {}
        for a, x in combined.items():
            for b, y in source._masses.items():
                products[a & b] = products.get(a & b, 0) + x * y
        combined = {mask: value for mask, value in products.items() if value}
    return MassFunction._from_masks(combined, sources[0].frame, all_exact(sources))


def conjunctive(*masses: Source) -> Any:
    """Give the product of the masses to the intersection of the focal sets."""
    return apply(masses, _fold)


def dempster(*masses: Source, on_conflict: str = "raise") -> Any:
    """Combine conjunctively and normalise."""

    def single(sources: Singles) -> MassFunction:
        combined = _fold(sources)
        if combined._masses.keys() != {0}:
            return combined.normalize()
        if on_conflict == "flag":
            return combined
        raise TotalConflictError("total conflict; yager, dubois_prade, pcr6 and average cope")

    return apply(masses, single)


def conflict(*masses: Source) -> Any:
    """Return the mass of the empty set after the conjunctive rule."""
    combined = conjunctive(*masses)
    return combined[()] if isinstance(combined, MassFunction) else np.array(combined.mass(()))
