"""The compiled inner loops of large batches. Importing this module loads numba."""

import math
from typing import TypeAlias

import numpy as np

from belieftrees._jit import kernel
from belieftrees._types import Floats, Ints

# Starts, columns, values and exponents as in `Entries`, then a number for each column.
Side: TypeAlias = tuple[Ints, Ints, Floats, Ints, Ints]

# A term this many halvings below another adds nothing to it.
_NEGLIGIBLE = 1000
_HALVINGS = 0.5 ** np.arange(_NEGLIGIBLE + 1)

_SMALLEST_FLOAT = math.ulp(0.0)

# A product above the floor survives any one factor, even the smallest float.
_FLOOR = 2.0**100
_LIFT_EXPONENT = 450
_LIFT = 2.0**_LIFT_EXPONENT


@kernel
def _positive_entries(values: Floats, first: int, stop: int, found: Ints) -> int:
    count = 0
    for entry in range(first, stop):
        found[count] = entry
        count += int(values[entry] > 0)  # No branch: where the zeros fall cannot be predicted.
    return count


@kernel
def multiply(
    left: Side, right: Side, plan: Ints, n_targets: int, capacity: int
) -> tuple[Ints, Ints, Floats, Ints, Ints]:
    """The twin of `_pairs.multiply_rows`. Return a side whose last item is each column's target.

    Two keys meet in the target `plan[a + b]`, or in `a & b` if the plan is empty. The exponents
    are empty for plain floats.
    """
    our_starts, our_columns, our_values, our_exponents, our_keys = left
    their_starts, their_columns, their_values, their_exponents, their_keys = right
    has_plan, has_exponents = len(plan) > 0, len(our_exponents) > 0
    starts, columns = np.zeros(len(our_starts), np.intp), np.empty(capacity, np.intp)
    values, exponents = np.empty(capacity), np.empty(capacity * has_exponents, np.int64)
    sums, powers = np.zeros(n_targets), np.empty(n_targets, np.int64)
    touched, targets = np.empty(n_targets + 1, np.intp), np.empty(n_targets, np.intp)
    column_after = np.zeros(n_targets, np.intp)  # 0 for a target that has no column yet.
    ours, theirs = np.empty(len(our_keys), np.intp), np.empty(len(their_keys), np.intp)
    n_entries = n_columns = 0

    for row in range(len(starts) - 1):
        n_ours = _positive_entries(our_values, our_starts[row], our_starts[row + 1], ours)
        n_theirs = _positive_entries(their_values, their_starts[row], their_starts[row + 1], theirs)
        n_touched = 0
        for our_place in range(n_ours):
            our = np.uint64(ours[our_place])  # Unsigned indices skip the test for negative ones.
            our_key, our_value = our_keys[our_columns[our]], our_values[our]
            for their_place in range(n_theirs):
                their = np.uint64(theirs[their_place])
                their_key = their_keys[np.uint64(their_columns[their])]
                target = np.uint64(plan[our_key + their_key] if has_plan else our_key & their_key)
                total, term = sums[target], our_value * their_values[their]
                touched[np.uint64(n_touched)] = target
                n_touched += int(total == 0)
                if has_exponents:
                    power = our_exponents[our] + their_exponents[their]
                    earlier = powers[target] if total else power
                    powers[target] = largest = max(power, earlier)
                    total *= _HALVINGS[min(largest - earlier, _NEGLIGIBLE)]
                    term *= _HALVINGS[min(largest - power, _NEGLIGIBLE)]
                sums[target] = total + term

        for place in range(n_touched):
            target = np.uint64(touched[place])
            if not column_after[target]:
                targets[n_columns] = target
                n_columns += 1
                column_after[target] = n_columns
            columns[n_entries], values[n_entries] = column_after[target] - 1, sums[target]
            if has_exponents:
                exponents[n_entries] = powers[target]
            sums[target] = 0
            n_entries += 1
        starts[row + 1] = n_entries
    written = slice(0, n_entries)
    return starts, columns[written], values[written], exponents[written], targets[:n_columns]


@kernel
def absorb(products: Floats, exponents: Ints, shares: Floats, source: Floats) -> None:
    """The twin of `_quasi_bayesian.absorb`."""
    n_labels = products.shape[1] - 1
    for row in range(len(products)):
        given = row if len(source) > 1 else 0
        ignorance = source[given, n_labels]
        products[row, n_labels] *= ignorance
        shares[row, n_labels] = 1
        any_low = 0 < products[row, n_labels] < _FLOOR
        for label in range(n_labels):
            mass = source[given, label]
            plausibility = mass + ignorance
            share = mass / max(plausibility, _SMALLEST_FLOAT)
            shares[row, label] += (1 - shares[row, label]) * share
            product = products[row, label] * plausibility
            products[row, label] = product
            any_low |= (product > 0) & (product < _FLOOR)
        if any_low:
            for column in range(n_labels + 1):
                while 0 < products[row, column] < _FLOOR * _LIFT:
                    products[row, column] *= _LIFT
                    exponents[row, column] -= _LIFT_EXPONENT
