"""The exact search for the best set of any mass: branch and bound over the labels.

A node has *taken* some labels and *dropped* others. What j more labels can add is bounded twice.
Each focal set that can still be completed shares its mass equally among its missing labels, and
the j largest shares bound the gain in belief; so does the mass of the focal sets that miss at
most j labels. For plausibility, a label can add at most the focal sets that it would be the first
to meet. A size whose bound cannot beat the best set so far is closed for the whole subtree.

The three prunings of Zhang, Quost and Masson are special cases: `max_size` closes sizes from the
start; a size k closes once d(k) is no better than the best value; and a label with no share, as
when it lies only in focal sets that are too large and pessimism is 1, is never branched on.

This is the plain twin of `search_kernel`. It spares small masses the start-up of numba.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, islice

from belieftrees._storage.bits import positions, reading_order
from belieftrees._utils import TIE_TOLERANCE, Number


def search(
    masses: Mapping[int, Number],
    n_labels: int,
    discounts: Sequence[Number],
    pessimism: Number,
    work_limit: int,
) -> int | None:
    """Return the bitmask of the best set, or None after `work_limit` visits to a label."""
    full, optimism = (1 << n_labels) - 1, 1 - pessimism
    work_per_node = sum(mask.bit_count() for mask in masses)

    def support(subset: int) -> Number:
        return sum(
            value if not mask & ~subset else optimism * value
            for mask, value in masses.items()
            if mask & subset
        )

    best, best_value = 1, discounts[1] * support(1)

    def beats(value: Number, subset: int) -> bool:
        if not -TIE_TOLERANCE <= value - best_value <= TIE_TOLERANCE:
            return value > best_value
        return reading_order(subset) < reading_order(best)

    if len(discounts) > n_labels and beats(value := discounts[n_labels] * support(full), full):
        best, best_value = full, value

    nodes = [(0, 0, min(len(discounts), n_labels) - 1)]
    while nodes:
        if (work_limit := work_limit - work_per_node) < 0:
            return None
        taken, dropped, largest = nodes.pop()
        size, secured = taken.bit_count(), support(taken)
        if taken and beats(value := discounts[size] * secured, taken):
            best, best_value = taken, value

        shares, reach = _gains(masses, taken, dropped, largest - size, pessimism)
        ranked = sorted(shares, key=lambda label: (-shares[label], label))
        gains = accumulate(shares[label] for label in ranked[: largest - size])
        free = full & ~taken & ~dropped
        open_size = 0
        for more, gain in enumerate(gains, 1):
            bound = discounts[size + more] * (secured + min(gain, reach[more]))
            earliest = taken | sum(1 << label for label in islice(positions(free), more))
            if beats(bound, earliest):
                open_size = size + more
        if open_size:
            label = 1 << ranked[0]
            nodes += [(taken, dropped | label, open_size), (taken | label, dropped, open_size)]
    return best


def _gains(
    masses: Mapping[int, Number], taken: int, dropped: int, room: int, pessimism: Number
) -> tuple[dict[int, Number], list[Number]]:
    """Return each free label's share, and the most that 0, 1, ..., `room` labels can add."""
    shares: dict[int, Number] = defaultdict(int)
    reach: list[Number] = [0] * (room + 1)
    for mask, value in masses.items():
        missing = mask & ~taken & ~dropped
        share: Number = 0
        if not mask & dropped and 0 < missing.bit_count() <= room:
            share += pessimism * value / missing.bit_count()
            reach[missing.bit_count()] += pessimism * value
        if missing and not mask & taken:
            share += (1 - pessimism) * value
            reach[0] += (1 - pessimism) * value
        if share:
            for label in positions(missing):
                shares[label] += share
    return shares, list(accumulate(reach))
