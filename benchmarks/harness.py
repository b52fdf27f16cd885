"""Timing that every benchmark shares: ours against a peer, in turns, in one run."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

# A call shorter than this is repeated, so that the clock's resolution does not matter.
_SHORTEST_TIMING = 0.05


@dataclass(frozen=True)
class Ratio:
    """Our time and a peer's for one task. `target` is the most that ours / theirs should be."""

    task: str
    peer: str
    ours: float
    theirs: float
    target: float | None = None

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def met(self) -> bool:
        return self.target is None or self.ratio <= self.target


def seconds(call: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    """Time one call. Processor time is the default: on one thread it ignores other programs."""
    start, calls = clock(), 0
    while not calls or clock() - start < _SHORTEST_TIMING:
        for _ in range(batch := max(1, calls)):
            call()
        calls += batch
    return (clock() - start) / calls


def compare(
    task: str,
    ours: Callable[[], object],
    peers: dict[str, Callable[[], object]],
    target: float | None = None,
    *,
    rounds: int = 5,
) -> Ratio:
    """Take the best of `rounds` turns on one thread, against the fastest of the peers."""
    calls = [ours, *peers.values()]
    with threadpool_limits(1):
        ours()  # Loads the kernels.
        best = np.min([[seconds(call) for call in calls] for _ in range(rounds)], axis=0)
    fastest = int(best[1:].argmin())
    return Ratio(task, list(peers)[fastest], best[0], best[1 + fastest], target)


def load_data(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Read one of the published CSV files, whose last column is the class."""
    table = pd.read_csv(folder / f"{name}.csv")
    return table.iloc[:, :-1].to_numpy(float), np.array(table.iloc[:, -1].tolist())
