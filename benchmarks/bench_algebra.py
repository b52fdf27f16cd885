"""Single masses, against pyds, evtools and evidencelib."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from evtools import combinations, conversions

import belieftrees as bt
from benchmarks.algebra_peers import (
    check_agreement,
    for_evidencelib,
    for_evtools,
    for_pyds,
    labels,
    random_mass,
)
from benchmarks.harness import Ratio, compare

# evidencelib takes several times as long as pyds for each pair, so the large tasks leave it out.
EVIDENCELIB_FOCAL_SETS = 30


def dempster(n_focal: int, n_labels: int, density: float, target: float, rounds: int) -> Ratio:
    rng, frame = np.random.default_rng(0), labels(n_labels)
    a, b = (random_mass(rng, frame, n_focal, density) for _ in range(2))
    pyds_a, pyds_b = for_pyds(a), for_pyds(b)
    evtools_pair = for_evtools(a), for_evtools(b)
    peers = {
        "pyds": lambda: pyds_a.combine_conjunctive(pyds_b),
        "evtools": lambda: combinations.dempster(*evtools_pair),
    }
    ours = bt.combine.dempster(a, b)
    check_agreement(ours, peers["pyds"](), "pyds")
    check_agreement(ours, peers["evtools"]().sparse, "evtools")
    if n_focal <= EVIDENCELIB_FOCAL_SETS:
        lib_a, lib_b = for_evidencelib(a, b)
        peers["evidencelib"] = lambda: lib_a.dempster(lib_b)
        theirs = {frozenset(s.split("|")): v for s, v in peers["evidencelib"]().to_dict().items()}
        check_agreement(ours, theirs, "evidencelib")
    task = (
        f"Dempster, {n_focal:,} x {n_focal:,} focal sets "
        f"of about {density * n_labels:.0f} labels in {n_labels}"
    )
    return compare(task, lambda: bt.combine.dempster(a, b), peers, target, rounds=rounds)


def beliefs() -> Ratio:
    vector = np.append(0, np.random.default_rng(0).dirichlet(np.ones(2**20 - 1)))
    np.testing.assert_allclose(
        bt.moebius.mass_to_bel(vector), conversions.mtobel(vector), rtol=0, atol=1e-9
    )
    peers = {"evtools": lambda: conversions.mtobel(vector)}
    return compare("Bel of all 2^20 subsets", lambda: bt.moebius.mass_to_bel(vector), peers, 1 / 3)


def cautious(n_focal: int) -> Ratio:
    rng, frame = np.random.default_rng(0), labels(12)
    a, b = (random_mass(rng, frame, n_focal).discount(reliability=0.9) for _ in range(2))
    pair = for_evtools(a), for_evtools(b)
    check_agreement(bt.combine.cautious(a, b), combinations.cautious(*pair).sparse, "evtools")
    task = f"cautious rule, {n_focal:,} focal sets on 12 labels"
    peers = {"evtools": lambda: combinations.cautious(*pair)}
    return compare(task, lambda: bt.combine.cautious(a, b), peers, 1 / 3)


def run(data: Path) -> Iterator[Ratio]:
    yield dempster(5, 4, density=0.5, target=1, rounds=9)
    yield dempster(1000, 20, density=0.5, target=1 / 30, rounds=2)
    yield dempster(200, 100, density=0.5, target=1 / 10, rounds=3)
    yield dempster(200, 100, density=0.05, target=1 / 10, rounds=3)
    yield beliefs()
    yield cautious(20)
    yield cautious(4000)
