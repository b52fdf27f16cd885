"""The tables of Zhang, Quost and Masson, by `belieftrees evaluate`, beside the published ones."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from belieftrees.cli import main
from belieftrees.tables import Table

RULES = ("mva", "ave", "cdm_vote", "cdm_ave")
TOLERANCE = 0.03
PUBLISHED = {
    "vowel": {
        "determinacy": (0.995, 0.918, 0.874, 0.867),
        "u65": (0.950, 0.948, 0.944, 0.941),
        "u80": (0.950, 0.960, 0.963, 0.960),
    },
    "letter_2000": {
        "determinacy": (0.988, 0.772, 0.816, 0.811),
        "u65": (0.855, 0.809, 0.852, 0.856),
        "u80": (0.856, 0.826, 0.871, 0.876),
    },
    "spectrometer": {
        "determinacy": (0.978, 0.544, 0.480, 0.499),
        "u65": (0.545, 0.538, 0.571, 0.568),
        "u80": (0.546, 0.580, 0.626, 0.621),
    },
}


def evaluate(path: Path) -> dict[tuple[str, str], float]:
    with TemporaryDirectory() as folder:
        output = Path(folder) / "scores.json"
        assert main(["evaluate", str(path), "--output", str(output)]) == 0
        return {(row["metric"], row["rule"]): row["mean"] for row in json.loads(output.read_text())}


def beside(ours: float, published: float) -> str:
    return f"{ours:.3f} ({published:.3f}){'' if abs(ours - published) <= TOLERANCE else ' missed'}"


def run(data: Path) -> Iterator[Table]:
    rows = []
    for name, metrics in PUBLISHED.items():
        scores = evaluate(data / f"{name}.csv")
        for metric, figures in metrics.items():
            ours = [scores[metric, rule] for rule in RULES]
            rows.append([name, metric, *map(beside, ours, figures)])
    yield Table(["set", "metric", *RULES], rows)
