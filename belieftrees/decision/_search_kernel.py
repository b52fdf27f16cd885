"""The search of `_search`, compiled, over the rows of a sparse matrix of masses."""

import numpy as np

from belieftrees._jit import kernel
from belieftrees._types import Bools, Floats, Ints

_FREE, _TAKEN, _DROPPED = 0, 1, 2

# Hand control back to Python about every 0.1 s, so that Ctrl-C is heard.
_WORK_PER_CALL = 50_000_000


@kernel
def _precedes(state: Ints, more: int, best: Bools) -> bool:
    """Say whether the taken labels, with the first `more` free ones, come before `best`."""
    for label in range(len(best)):
        inside = state[label] == _TAKEN
        if state[label] == _FREE and more > 0:
            inside, more = True, more - 1
        if inside != best[label]:
            return bool(inside)
    return False


@kernel
def _pop_largest(labels: Ints, count: int, shares: Floats) -> int:
    """Move the label with the largest share, the earliest of equals, to `labels[count - 1]`."""
    top = 0
    for at in range(1, count):
        ahead = shares[labels[at]] - shares[labels[top]]
        if ahead > 0 or (ahead == 0 and labels[at] < labels[top]):
            top = at
    label: int = labels[top]
    labels[top], labels[count - 1] = labels[count - 1], label
    return label


@kernel
def search_rows(
    first_row: int,
    row_starts: Ints,
    row_subsets: Ints,
    row_masses: Floats,
    subset_starts: Ints,
    subset_labels: Ints,
    discounts: Floats,
    pessimism: float,
    tolerance: float,
    work_limit: int,
    members: Bools,
) -> tuple[int, bool]:
    """Fill the zeroed `members` from `first_row` on, for a while.

    Returns the first row that is not done, and whether it ran past `work_limit`.
    """
    n_rows, n_labels = members.shape
    optimism = 1.0 - pessimism
    state = np.zeros(n_labels, np.int32)
    shares = np.zeros(n_labels)
    reach = np.zeros(n_labels + 1)
    candidates = np.zeros(n_labels, np.int32)
    path = np.zeros(n_labels + 1, np.int32)
    open_sizes = np.zeros(n_labels + 1, np.int32)
    total_work = 0

    for row in range(first_row, n_rows):
        if total_work > _WORK_PER_CALL:
            return row, False
        best = members[row]
        entries = range(row_starts[row], row_starts[row + 1])

        # Start from the best single label, or the frame. The frame's own mass adds the same
        # plausibility to every other set, so it is set aside as `floor`.
        total, floor = 0.0, 0.0
        for entry in entries:
            mass, subset = float(row_masses[entry]), row_subsets[entry]
            start, stop = subset_starts[subset], subset_starts[subset + 1]
            total += mass
            if stop - start == n_labels:
                floor = optimism * mass
            elif stop - start == 1:
                shares[subset_labels[start]] += mass
            elif optimism > 0:
                for at in range(start, stop):
                    shares[subset_labels[at]] += optimism * mass
        best_value, best_size, winner = -1.0, 1, 0
        for label in range(n_labels):
            value = discounts[1] * (shares[label] + floor)
            shares[label] = 0.0
            if value > best_value + tolerance:
                best_value, winner = value, label
        best[winner] = True
        if len(discounts) > n_labels and discounts[n_labels] * total > best_value + tolerance:
            best_value, best_size = discounts[n_labels] * total, n_labels
            for label in range(n_labels):
                best[label] = True

        largest = 1
        while largest + 1 < min(len(discounts), n_labels):
            margin = tolerance if largest + 1 >= best_size else -tolerance
            if discounts[largest + 1] * total <= best_value + margin:
                break
            largest += 1
        work = n_labels + len(entries)
        depth, size = (0 if largest > 1 else -1), 0
        open_sizes[0] = largest

        while depth >= 0:
            room = open_sizes[depth] - size
            secured, n_candidates = floor, 0
            for more in range(room + 1):
                reach[more] = 0.0
            for entry in entries:
                mass, subset = row_masses[entry], row_subsets[entry]
                start, stop = subset_starts[subset], subset_starts[subset + 1]
                if stop - start == n_labels or (optimism == 0 and stop - start > size + room):
                    continue
                n_taken, n_missing = 0, 0
                for at in range(start, stop):
                    n_taken += state[subset_labels[at]] == _TAKEN
                    n_missing += state[subset_labels[at]] == _FREE
                work += stop - start
                if n_taken > 0:
                    secured += mass if n_taken == stop - start else optimism * mass
                if n_missing == 0:
                    continue
                share = 0.0
                if n_taken + n_missing == stop - start and n_missing <= room:
                    share += pessimism * mass / n_missing
                    reach[n_missing] += pessimism * mass
                if n_taken == 0:
                    share += optimism * mass
                    reach[0] += optimism * mass
                if share > 0:
                    for at in range(start, stop):
                        label = subset_labels[at]
                        if state[label] == _FREE:
                            if shares[label] == 0:
                                candidates[n_candidates] = label
                                n_candidates += 1
                            shares[label] += share

            # The taken labels themselves (more = 0), then the bound on each larger size.
            gain, reachable, open_size, branch = 0.0, reach[0], 0, 0
            for more in range(0 if size else 1, min(room, n_candidates) + 1):
                if more:
                    label = _pop_largest(candidates, n_candidates - more + 1, shares)
                    branch = label if more == 1 else branch
                    gain += shares[label]
                    reachable += reach[more]
                    work += n_candidates
                value = discounts[size + more] * (secured + min(gain, reachable))
                if abs(value - best_value) > tolerance:
                    beats = value > best_value
                elif size + more != best_size:
                    beats = size + more < best_size
                else:
                    beats = _precedes(state, more, best)
                if beats and more:
                    open_size = size + more
                elif beats:
                    best_value, best_size = value, size
                    for label in range(n_labels):
                        best[label] = state[label] == _TAKEN
            for at in range(n_candidates):
                shares[candidates[at]] = 0.0

            work += len(entries) + room
            if work > work_limit:
                return row, True
            if open_size:
                path[depth], state[branch] = branch, _TAKEN
                depth, size = depth + 1, size + 1
                open_sizes[depth] = open_size
                continue
            while depth > 0 and state[path[depth - 1]] == _DROPPED:
                depth -= 1
                state[path[depth]] = _FREE
            if depth == 0:
                break
            state[path[depth - 1]] = _DROPPED
            size -= 1
        total_work += work
    return n_rows, False
