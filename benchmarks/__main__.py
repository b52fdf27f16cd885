"""Run the benchmarks: `python -m benchmarks [NAME ...] --data FOLDER`.

Each is a module whose `run(data)` yields ratios to a peer, or tables of its own.
"""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from belieftrees.tables import Table
from benchmarks.harness import Ratio

FOLDER = Path(__file__).parent
NAMES = sorted(path.stem.removeprefix("bench_") for path in FOLDER.glob("bench_*.py"))


def show_ratio(ratio: float) -> str:
    return f"{1 / ratio:,.1f}x faster" if ratio < 0.35 else f"{ratio:.2f}x the time"


def show_seconds(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def ratio_table(ratios: list[Ratio]) -> Table:
    rows = [
        (
            ratio.task,
            ratio.peer,
            show_seconds(ratio.ours),
            show_seconds(ratio.theirs),
            show_ratio(ratio.ratio),
            ratio.target and show_ratio(ratio.target) + ("" if ratio.met else " (missed)"),
        )
        for ratio in ratios
    ]
    return Table(["task", "peer", "ours", "theirs", "ratio", "target"], rows)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}")
    parser.add_argument("--data", type=Path, required=True, help="the folder of the data sets")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"unknown benchmark {', '.join(unknown)}; choose from {', '.join(NAMES)}")
    if not options.data.is_dir():
        parser.error(f"{options.data} is not a folder")

    all_met = True
    for name in options.names or NAMES:
        results = list(import_module(f"benchmarks.bench_{name}").run(options.data))
        ratios = [result for result in results if isinstance(result, Ratio)]
        tables = [result for result in results if isinstance(result, Table)]
        print(f"## {name}\n")
        for table in [ratio_table(ratios), *tables] if ratios else tables:
            print(table.to_markdown(), end="\n\n", flush=True)
        all_met &= all(ratio.met for ratio in ratios)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
