"""Rules that pool the sources instead of intersecting them: the average and the vote."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import overload

from belieftrees._assignment import add_up
from belieftrees._checks import as_number
from belieftrees._types import Number
from belieftrees.array import MassArray
from belieftrees.combine._sources import Singles, Source, aligned, all_exact, apply, each_row
from belieftrees.decision import interval_dominance
from belieftrees.mass import MassFunction


@overload
def average(*masses: MassFunction, weights: Iterable[Number] | None = None) -> MassFunction: ...
@overload
def average(*masses: Source, weights: Iterable[Number] | None = None) -> MassArray: ...
def average(*masses: Source, weights: Iterable[Number] | None = None) -> Source:
    """Give each subset the mean of its masses.

    The sources need not be independent, and repeating one opinion does not strengthen it. This is
    equation 7 of Zhang, Quost and Masson, "Cautious Decision-Making for Tree Ensembles".

    Args:
        masses: The sources, single or arrays.
        weights: One non-negative number per source, on any scale. Exact masses stay exact with
            integer or Fraction weights.

    Examples:
        >>> a, b = MassFunction({"a": 1}, ["a", "b"]), MassFunction({"b": 1}, ["a", "b"])
        >>> average(a, b, weights=[3, 1])
        MassFunction({'a': 3/4, 'b': 1/4}, ['a', 'b'])
    """
    sources, n_rows = aligned(masses)
    shares = _shares(weights, len(sources))
    exact = all_exact(sources) and all(isinstance(share, Fraction) for share in shares)
    if not exact:
        shares = [float(share) for share in shares]
    if n_rows is None:
        return _mix(sources, shares, exact)
    if exact or not n_rows:
        rows = each_row(lambda row: _mix(row, shares, exact), sources, n_rows)
        return MassArray.from_masses(rows, sources[0].frame)
    return _mix_arrays(sources, shares, n_rows)


def _shares(weights: Iterable[Number] | None, n_sources: int) -> list[Number]:
    if weights is None:
        return [Fraction(1, n_sources)] * n_sources
    if isinstance(weights, str | dict | set | frozenset) or not isinstance(weights, Iterable):
        raise TypeError(f"weights must be a list with one number per source, not {weights!r}")
    given = [as_number(weight, "a weight") for weight in weights]
    if len(given) != n_sources:
        raise ValueError(f"expected one weight per source ({n_sources}), got {len(given)}")
    if min(given) < 0:
        raise ValueError(f"weights must not be negative, not {min(given)}")
    if not (largest := max(given)):
        raise ValueError("the weights are all 0; at least one must be positive")
    scaled = [weight / largest for weight in given]  # Their plain sum could overflow.
    total = sum(scaled)
    return [weight / total for weight in scaled]


def _mix(sources: Singles, shares: Sequence[Number], exact: bool) -> MassFunction:
    terms: dict[int, list[Number]] = {}
    for source, share in zip(sources, shares, strict=True):
        for mask, value in source._masses.items():
            terms.setdefault(mask, []).append(value * share)
    mixed = {mask: total for mask, values in terms.items() if (total := add_up(values, exact))}
    return MassFunction._from_masks(mixed, sources[0].frame, exact)


def _mix_arrays(sources: Sequence[Source], shares: Sequence[Number], n_rows: int) -> MassArray:
    rows = each_row(lambda row: _mix(row, shares, False), sources, n_rows)
    return MassArray.from_masses(rows, sources[0].frame)


@overload
def vote(*masses: MassFunction) -> MassFunction: ...
@overload
def vote(*masses: Source) -> MassArray: ...
def vote(*masses: Source) -> Source:
    """Let each source vote for the labels that interval dominance leaves it.

    The mass of a subset is its share of the votes: equation 8 of Zhang, Quost and Masson,
    "Cautious Decision-Making for Tree Ensembles".

    Examples:
        >>> sure = MassFunction({"a": 0.9}, ["a", "b"], rest="frame")
        >>> unsure = MassFunction({"b": 0.25}, ["a", "b"], rest="frame")
        >>> vote(sure, unsure)
        MassFunction({'a': 0.5, ('a', 'b'): 0.5}, ['a', 'b'])
    """
    return apply(masses, _count_votes)


def _count_votes(sources: Singles) -> MassFunction:
    frame, exact = sources[0].frame, all_exact(sources)
    votes = Counter(frame.encode(interval_dominance(source)) for source in sources)
    total = Fraction(len(sources)) if exact else float(len(sources))
    return MassFunction._from_masks({mask: n / total for mask, n in votes.items()}, frame, exact)
