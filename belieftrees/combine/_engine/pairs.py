"""One conjunctive step in floats, by multiplying every pair of focal sets."""

import numpy as np

from belieftrees._storage.entries import Entries
from belieftrees._storage.grouping import CELLS_PER_KEY, any_per_row
from belieftrees._utils import Floats, Ints, Words, chunks
from belieftrees.combine._engine.limits import IN_FLOATS, Limits

# Words of intersections that NumPy holds at a time. Its temporaries are some ten times as many.
BLOCK = 1 << 20

# One call of the kernel multiplies at most this many pairs, and writes at most this many masses.
_KERNEL_PAIRS = 1 << 25
_KERNEL_MASSES = 1 << 22


def pair_up(left_rows: Ints, right: Entries) -> tuple[Ints, Ints]:
    """Pair item i with each entry in the row `left_rows[i]`, and return the positions of both."""
    counts = right.widths[left_rows]
    lefts = np.repeat(np.arange(len(counts)), counts)
    shifts = right.starts[left_rows] - (np.cumsum(counts) - counts)
    return lefts, np.arange(len(lefts)) + np.repeat(shifts, counts)


def all_intersections(left: Words, right: Words) -> Words:
    if left.shape[1] > 8:  # On shorter rows, NumPy is quicker a word at a time.
        return (left[:, None] & right).reshape(-1, left.shape[1])
    words = np.empty((len(left), len(right), left.shape[1]), np.uint64)
    for word in range(left.shape[1]):
        np.bitwise_and(left[:, word, None], right[:, word], out=words[:, :, word])
    return words.reshape(-1, left.shape[1])


def multiply_row(left: Entries, right: Entries, n_labels: int) -> Entries:
    """Combine two single rows that hold no zeros."""
    n_pairs = len(left.values) * len(right.values)
    limits = IN_FLOATS.on(n_labels)
    limits.check_pairs(n_pairs)
    if len(left.values) < len(right.values):
        left, right = right, left
    is_plain = left.exponents is None and right.exponents is None
    if is_plain and 1 << n_labels <= min(CELLS_PER_KEY * n_pairs, IN_FLOATS.focal_sets):
        return _multiply_into_table(left, right, n_labels)

    ours, theirs = left.subsets(), right.subsets()
    our_powers, their_powers = left.powers(), right.powers()
    parts: list[Entries] = []
    for block in chunks(len(ours), BLOCK // theirs.size):
        words = all_intersections(ours[block], theirs)
        values = np.outer(left.values[block], right.values).ravel()
        exponents = None if is_plain else (our_powers[block, None] + their_powers).ravel()
        if is_plain:
            words, values = _with_conflict_summed(words, values)
        parts.append(Entries.summed(None, words, values, exponents))
        # Merging only when the terms have doubled keeps the whole cost linear.
        if sum(len(part.values) for part in parts) >= 2 * len(parts[0].values):
            parts = [_merged(parts, limits)]
    return _merged(parts, limits)


def _with_conflict_summed(words: Words, values: Floats) -> tuple[Words, Floats]:
    """Make the empty intersections one term if they are most, as between small sets."""
    is_filled = any_per_row(words != 0)
    if 2 * np.count_nonzero(is_filled) >= len(values):
        return words, values
    kept = np.append(np.flatnonzero(is_filled), is_filled.argmin())
    terms = values[kept]
    terms[-1] = (values * ~is_filled).sum()
    return words.take(kept, axis=0), terms


def _merged(parts: list[Entries], limits: Limits) -> Entries:
    merged = parts[0]
    if len(parts) > 1:
        words = np.concatenate([part.words for part in parts])
        values = np.concatenate([part.values for part in parts])
        is_plain = merged.exponents is None
        exponents = None if is_plain else np.concatenate([part.powers() for part in parts])
        merged = Entries.summed(None, words, values, exponents)
    limits.check_focal_sets(len(merged.values))
    return merged


def _multiply_into_table(left: Entries, right: Entries, n_labels: int) -> Entries:
    ours, theirs = left.subsets().view(np.int64), right.subsets()[:, 0].view(np.int64)
    sums = np.zeros(1 << n_labels)
    for block in chunks(len(ours), (1 << 15) // len(theirs)):  # Small enough to stay in cache.
        products = np.outer(left.values[block], right.values)
        np.add.at(sums, (ours[block] & theirs).ravel(), products.ravel())
    masks = np.flatnonzero(sums > 0)
    return Entries.shared(sums[masks][None], masks.astype(np.uint64)[:, None])


def multiply_rows(left: Entries, right: Entries) -> Entries | None:
    """Combine row by row in NumPy, or return None if that is too much at once."""
    left, right = left.without_zeros(), right.without_zeros()
    if int(left.widths @ right.widths) * left.words.shape[1] > BLOCK:
        return None
    rows = left.owners()
    ours, theirs = pair_up(rows, right)
    words = left.subsets().take(ours, axis=0) & right.subsets().take(theirs, axis=0)
    is_plain = left.exponents is None and right.exponents is None
    exponents = None if is_plain else left.powers()[ours] + right.powers()[theirs]
    return Entries.summed(rows[ours], words, left.values[ours] * right.values[theirs], exponents)


def multiply_rows_compiled(
    left: Entries, right: Entries, n_labels: int, normalize: bool
) -> Entries | None:
    """Do as `multiply_rows`, by a kernel if a subset fits in one word.

    With `normalize`, the kernel also normalises where it can, and the result says so.
    """
    if left.words.shape[1] > 1:
        return multiply_rows(left, right)
    n_pairs, n_cells = int(left.widths @ right.widths), 1 << n_labels
    capacity = min(n_pairs, left.n_rows * n_cells)
    if hashes := n_cells > min(CELLS_PER_KEY * n_pairs, BLOCK):
        capacity, n_cells = n_pairs, 8 << int((left.widths * right.widths).max()).bit_length()
    if n_pairs > (BLOCK if hashes else _KERNEL_PAIRS) or capacity > _KERNEL_MASSES:
        return None

    from belieftrees.combine._engine.kernels import Side, merge_equal, multiply

    is_plain = left.exponents is None and right.exponents is None
    normalize &= is_plain

    def side(rows: Entries) -> Side:
        exponents = np.empty(0, np.int64) if is_plain else rows.powers()
        columns = rows.columns.astype(np.int32, copy=False)
        return rows.starts, columns, rows.values, exponents, rows.words[:, 0].copy()

    product = multiply(side(left), side(right), n_cells, hashes, capacity, normalize)
    starts, columns, values, exponents, masks = product
    if hashes:
        table = np.zeros(2 << len(masks).bit_length(), np.int32)
        masks = masks[: merge_equal(masks, columns, table)]
    if capacity > BLOCK:  # Views would keep the large buffers alive.
        columns, values = columns.copy(), values.copy()
    exponents_if_any = None if is_plain else exponents
    return Entries(starts, columns, values, exponents_if_any, masks[:, None], normalize)
