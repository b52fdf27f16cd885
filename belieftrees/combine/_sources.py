"""What every rule does first: check the sources, align them, and choose how to go through rows."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from belieftrees._rows import by_row
from belieftrees.array import MassArray
from belieftrees.mass import MassFunction

Source: TypeAlias = MassFunction | MassArray
Singles: TypeAlias = Sequence[MassFunction]


def aligned(masses: Sequence[Source]) -> tuple[Sequence[Any], int | None]:
    """Return the sources on the first one's frame, and their number of rows if any is an array."""
    if not masses:
        raise TypeError("give at least one mass function to combine")
    sources: list[Source] = []
    n_rows = None
    for number, source in enumerate(masses):
        if type(source) is not MassFunction:
            n_rows = _checked_rows(source, number, n_rows)
        if source._frame is not masses[0]._frame:
            try:
                source = source._aligned(masses[0]._frame)
            except ValueError as error:
                raise ValueError(f"source {number}: {error}") from None
        sources.append(source)
    return sources, n_rows


def _checked_rows(source: object, number: int, n_rows: int | None) -> int | None:
    if isinstance(source, MassFunction):
        return n_rows
    if not isinstance(source, MassArray):
        hint = "; unpack a list of masses with *" if isinstance(source, list | tuple) else ""
        raise TypeError(
            f"source {number}: expected a MassFunction or a MassArray, "
            f"not {type(source).__name__}{hint}"
        )
    if n_rows not in (None, len(source)):
        raise ValueError(
            f"source {number} has {len(source)} rows, but an earlier one has {n_rows}; "
            "arrays combine row by row, and only a MassFunction broadcasts"
        )
    return len(source)


def all_exact(sources: Sequence[Source]) -> bool:
    for source in sources:
        if not (source._exact_rows if isinstance(source, MassArray) else source._exact):
            return False
    return True


def each_row(
    function: Callable[[Singles], Any], sources: Sequence[Source], n_rows: int
) -> list[Any]:
    """Call a function on the single masses of each row."""
    columns = [source if isinstance(source, MassArray) else [source] * n_rows for source in sources]
    return by_row(lambda *row: function(row), *columns)


def apply(
    masses: Sequence[Source],
    single: Callable[[Singles], MassFunction],
    batch: Callable[[Sequence[Source], int], MassArray] | None = None,
) -> Source:
    """Run a rule. Exact arrays, and rules with no `batch` form, go one row at a time."""
    sources, n_rows = aligned(masses)
    if n_rows is None:
        return single(sources)
    if batch is None or not n_rows or all_exact(sources):
        return MassArray.from_masses(each_row(single, sources, n_rows), sources[0].frame)
    return batch(sources, n_rows)
