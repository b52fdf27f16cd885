"""Sets from a forest of 100 trees, against the same forest's `predict_proba`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sklearn.ensemble import RandomForestClassifier

from belieftrees.adapters import CautiousForestClassifier
from belieftrees.tables import Table
from belieftrees_adapters._models import read_model
from belieftrees_adapters._models.check import check_reading
from benchmarks.harness import Ratio, compare, load_data
from benchmarks.inference_peers import absent, engines, new_rows

N_ROWS = 5_000
SMALL = "pima", "vehicle", "letter_2000"
TARGETS = {"cdm_ave": 0.3, "auto": 0.45, "cdm_vote": 0.8}

# A turn is one or two calls of the peer. With few turns, only one side may meet a quiet machine.
ROUNDS = 12


def self_check(forest: RandomForestClassifier) -> Ratio:
    whole = partial(CautiousForestClassifier.from_trained, forest)
    both = compare("", partial(check_reading, read_model(forest)[0], None), {"": whole})
    task, rest = "the reader's self-check, letter", both.theirs - both.ours
    return Ratio(task, "the rest of from_trained", both.ours, rest, 0.2)


def ratios(data: Path, name: str, leaf_size: int) -> Iterator[Ratio]:
    X, y = load_data(data, name)
    forest = RandomForestClassifier(min_samples_leaf=leaf_size, random_state=0).fit(X, y)
    rows, title = new_rows(X, N_ROWS), name if leaf_size == 1 else f"{name}, leaves of {leaf_size}"
    if name == "letter":
        yield self_check(forest)
    for rule, target in TARGETS.items():
        if leaf_size > 1 and rule == "cdm_vote":
            continue
        clf = CautiousForestClassifier.from_trained(forest, X, y, rule=rule)
        ours, own = partial(clf.predict_set, rows), partial(forest.predict_proba, rows)
        yield compare(f"{rule}, {title}", ours, {"predict_proba": own}, target, rounds=ROUNDS)
        if rule == "cdm_ave" and name in SMALL and (peers := engines(forest, rows, "ONNX Runtime")):
            yield compare(f"{rule}, {title}", ours, peers, 1)
        if name not in SMALL:
            ours, own = partial(clf.predict_set, rows[:1]), partial(forest.predict_proba, rows[:1])
            yield compare(f"{rule}, {title}, one row", ours, {"predict_proba": own}, 0.1)


def run(data: Path) -> Iterator[Ratio | Table]:
    for name in SMALL:
        yield from ratios(data, name, 1)
        yield from ratios(data, name, 5)
    for name in ("letter", "spectrometer"):
        yield from ratios(data, name, 1)
    yield from absent("ONNX Runtime")
