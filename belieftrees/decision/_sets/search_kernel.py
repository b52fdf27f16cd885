"""The search of `search`, compiled, over the rows of a sparse matrix of masses.

It adds one refinement for hard rows. Any way of sharing a focal set's mass among its missing
labels bounds the gain, and the bound is tightest when the labels' totals are level. So once a row
has taken a few dozen nodes, the equal shares are levelled before they are ranked.
"""

import numpy as np

from belieftrees._utils import Bools, Floats, Ints
from belieftrees._utils.jit import kernel

_FREE, _TAKEN, _DROPPED = 0, 1, 2

_EASY_NODES = 50
_LEVELLING_ROUNDS = 6

# What taking a label off the heap, and levelling one share, count for against the work limit.
_HEAP_STEPS = 8
_LEVELLING_STEPS = 3 * _LEVELLING_ROUNDS

# Hand control back to Python about every 0.1 s, so that Ctrl-C is heard.
_WORK_PER_CALL = 30_000_000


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
def _sift_down(heap: Ints, at: int, count: int, shares: Floats) -> None:
    """Restore a heap of labels whose top has the largest share, and is the earliest of equals."""
    while True:
        top = at
        for child in range(2 * at + 1, min(2 * at + 3, count)):
            ahead = shares[heap[child]] - shares[heap[top]]
            if ahead > 0 or (ahead == 0 and heap[child] < heap[top]):
                top = child
        if top == at:
            return
        heap[at], heap[top], at = heap[top], heap[at], top


@kernel
def _level(n_groups: int, ends: Ints, labels: Ints, portions: Floats, shares: Floats) -> None:
    """Pour each group's portions again, into its labels with the lowest shares first."""
    for _ in range(_LEVELLING_ROUNDS):
        for group in range(n_groups):
            span, amount = range(ends[group], ends[group + 1]), 0.0
            for at in span:
                amount += portions[at]
                shares[labels[at]] -= portions[at]
            height = np.inf
            while True:
                volume, n_below = amount, 0
                for at in span:
                    if shares[labels[at]] <= height:
                        volume, n_below = volume + shares[labels[at]], n_below + 1
                if n_below == 0 or volume / n_below >= height:
                    break
                height = volume / n_below
            for at in span:
                portions[at] = max(height - shares[labels[at]], 0.0)
                shares[labels[at]] += portions[at]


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
    state, candidates = np.zeros(n_labels, np.int32), np.zeros(n_labels, np.int32)
    path, open_sizes = np.zeros(n_labels + 1, np.int32), np.zeros(n_labels + 1, np.int32)
    shares, reach = np.zeros(n_labels), np.zeros(n_labels + 1)
    group_ends, group_labels, portions = np.zeros(1, np.int32), np.zeros(0, np.int32), np.zeros(0)
    total_work = 0

    for row in range(first_row, n_rows):
        if total_work > _WORK_PER_CALL:
            return row, False
        best, entries = members[row], range(row_starts[row], row_starts[row + 1])

        # Start from the best single label, or the frame. The frame's own mass adds the same
        # plausibility to every other set, so it is set aside as `floor`.
        total, floor, n_memberships = 0.0, 0.0, 0
        for entry in entries:
            mass, subset = row_masses[entry], row_subsets[entry]
            start, stop = subset_starts[subset], subset_starts[subset + 1]
            total, n_memberships = total + mass, n_memberships + stop - start
            if stop - start == n_labels:
                floor += optimism * mass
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
            best_value, best_size = float(discounts[n_labels] * total), n_labels
            for label in range(n_labels):
                best[label] = True

        largest = 1
        while largest + 1 < min(len(discounts), n_labels):
            margin = tolerance if largest + 1 >= best_size else -tolerance
            if discounts[largest + 1] * total <= best_value + margin:
                break
            largest += 1
        open_sizes[0], depth, size = largest, (0 if largest > 1 else -1), 0
        work, n_nodes = n_labels + len(entries), 0

        while depth >= 0:
            n_nodes += 1
            if n_nodes == _EASY_NODES and len(portions) < n_memberships:
                group_ends = np.zeros(n_memberships + 1, np.int32)
                group_labels, portions = np.zeros(n_memberships, np.int32), np.zeros(n_memberships)

            # Share out what each focal set can still add.
            room, secured, n_candidates, n_groups = open_sizes[depth] - size, floor, 0, 0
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
                belief, plausibility = 0.0, 0.0
                if n_taken + n_missing == stop - start and n_missing <= room:
                    belief += pessimism * mass / n_missing
                    reach[n_missing] += pessimism * mass
                if n_taken == 0:
                    plausibility += optimism * mass
                    reach[0] += plausibility
                if belief + plausibility == 0:
                    continue
                is_group = n_nodes >= _EASY_NODES and n_missing > 1 and belief > 0
                if is_group:
                    n_groups += 1
                    group_ends[n_groups] = group_ends[n_groups - 1]
                for at in range(start, stop):
                    label = subset_labels[at]
                    if state[label] == _FREE:
                        if shares[label] == 0:
                            candidates[n_candidates] = label
                            n_candidates += 1
                        shares[label] += belief + plausibility
                        if is_group:
                            end = group_ends[n_groups]
                            group_labels[end], portions[end] = label, belief
                            group_ends[n_groups] += 1
            if n_groups:
                _level(n_groups, group_ends, group_labels, portions, shares)

            # Weigh the taken labels themselves (more = 0), then the bound on each larger size.
            for at in range(n_candidates // 2 - 1, -1, -1):
                _sift_down(candidates, at, n_candidates, shares)
            gain, reachable, open_size, branch = 0.0, reach[0], 0, candidates[0]
            for more in range(0 if size else 1, min(room, n_candidates) + 1):
                if more:
                    last = n_candidates - more
                    candidates[0], candidates[last] = candidates[last], candidates[0]
                    _sift_down(candidates, 0, last, shares)
                    gain, reachable = gain + shares[candidates[last]], reachable + reach[more]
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
            work += len(entries) + _HEAP_STEPS * room + _LEVELLING_STEPS * group_ends[n_groups]
            if work > work_limit:
                return row, True

            # Take the most promising label, or else drop the latest one that is taken.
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
