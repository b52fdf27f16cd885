"""Find the equal subsets among millions, several times faster than a sort of the subsets."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from belieftrees._storage.bits import pack, unpack
from belieftrees._utils import Bools, Ints, Label, Words, chunks

# 2**64 over the golden ratio: multiplying by it spreads every bit over the higher ones.
_SPREAD = np.uint64(0x9E3779B97F4A7C15)

# A table with a cell for every possible key beats sorting, up to this many cells per key given.
CELLS_PER_KEY = 8

_WORDS_IN_CACHE = 1 << 15


def distinct_rows(words: Words) -> tuple[Words, Ints]:
    """Return the distinct subsets, and where each given one stands among them.

    They come in increasing order if they have one word, and it and a position fit in 64 bits.
    """
    if not len(words):
        return words, np.empty(0, np.intp)
    position_bits = len(words).bit_length()
    if words.shape[1] == 1:
        largest = int(words.max())
        if largest < CELLS_PER_KEY * len(words):
            return _by_table(words[:, 0].view(np.int64), largest)
        if largest.bit_length() + position_bits <= 64:
            return _by_sorting(words, words[:, 0], position_bits)
    return _by_sorting(words, _hashes(words) >> np.uint64(position_bits), position_bits)


def _by_table(keys: Ints, largest: int) -> tuple[Words, Ints]:
    present = np.zeros(largest + 1, np.bool_)
    present[keys] = True
    distinct = np.flatnonzero(present)
    ranks = np.empty(largest + 1, np.intp)
    ranks[distinct] = np.arange(len(distinct))
    return distinct.astype(np.uint64)[:, None], ranks[keys]


def _hashes(words: Words) -> Words:
    hashes = np.zeros(len(words), np.uint64)
    for rows in chunks(len(words), _WORDS_IN_CACHE // words.shape[1] + 256):
        part = hashes[rows]
        for word in words[rows].T:
            part ^= word
            part *= _SPREAD
            part ^= part >> 32
    return hashes * _SPREAD


def _by_sorting(words: Words, keys: Words, position_bits: int) -> tuple[Words, Ints]:
    # Sorting keys that carry their position is much faster than an argsort.
    tagged = keys << np.uint64(position_bits) | np.arange(len(words), dtype=np.uint64)
    tagged.sort()
    order = (tagged & np.uint64((1 << position_bits) - 1)).view(np.int64)
    keys = tagged >> np.uint64(position_bits)
    is_new = _differs_from_previous(words.take(order, axis=0))
    if (clashes := is_new[1:] & (keys[1:] == keys[:-1])).any():
        shared = np.isin(keys, keys[1:][clashes])
        order[shared] = order[shared][np.lexsort(words[order[shared]].T)]
        is_new = _differs_from_previous(words.take(order, axis=0))
    inverse = np.empty(len(words), np.intp)
    inverse[order] = np.cumsum(is_new) - 1
    return words.take(order[is_new], axis=0), inverse


def _differs_from_previous(words: Words) -> Bools:
    differs = np.ones(len(words), np.bool_)
    differs[1:] = any_per_row(words[1:] != words[:-1])
    return differs


def any_per_row(marks: Bools) -> Bools:
    """Do as `any(axis=1)`, which is slow on short rows."""
    return np.asarray(marks.any(axis=1) if marks.shape[1] > 8 else reduce(np.logical_or, marks.T))


def distinct_sets(members: Bools, labels: Iterable[Label]) -> tuple[list[list[str]], Ints]:
    """Return the labels of each distinct set, as text, and which of those sets each row holds."""
    words, codes = distinct_rows(pack(members))
    names = np.array(list(map(str, labels)), object)
    return [names[row].tolist() for row in unpack(words, len(names))], codes
