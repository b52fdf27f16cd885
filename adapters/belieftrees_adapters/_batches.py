"""Run a prediction over chunks of rows, on one thread or several."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from joblib import effective_n_jobs

from belieftrees._progress import progress
from belieftrees._rows import chunks
from belieftrees.decision._best_set import SearchLimitError

_Result = TypeVar("_Result")

# Rows × (members + classes) per chunk. It bounds memory, and how long Ctrl-C has to wait.
_CELLS_PER_CHUNK = 500_000
_FEWEST_ROWS = 250


def map_chunks(
    work: Callable[[slice], _Result], n_rows: int, cells_per_row: int, n_jobs: int | None
) -> list[_Result]:
    """Return `work` of each chunk, in order. The chunks do not depend on `n_jobs`."""

    def run(chunk: slice) -> _Result:
        try:
            return work(chunk)
        except SearchLimitError as error:
            raise SearchLimitError(chunk.start + error.row) from None

    parts = list(chunks(n_rows, max(_FEWEST_ROWS, _CELLS_PER_CHUNK // cells_per_row)))
    if len(parts) == 1:
        return [run(parts[0])]
    n_threads = 1 if n_jobs is None else effective_n_jobs(n_jobs)
    if n_threads == 1:
        return [run(part) for part in progress(parts, "predicting")]
    first = run(parts[0])  # Builds the lazy tables once, before the threads share them.
    pool = ThreadPoolExecutor(n_threads)
    try:
        return [first, *progress(pool.map(run, parts[1:]), "predicting", len(parts) - 1)]
    finally:
        pool.shutdown(cancel_futures=True)
