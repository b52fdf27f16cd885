"""Options that several commands share."""

import argparse
from typing import Any, TypeAlias

Subparsers: TypeAlias = "argparse._SubParsersAction[Any]"


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file")
    group.add_argument("--sheet", help="the sheet of an xlsx workbook that holds several tables")
    group.add_argument("--encoding", help="needed unless UTF-8, UTF-16 or Windows-1252")
    group.add_argument(
        "--decimal", choices=(".", ","), metavar="MARK", help="'.' or ',', if 1,500 is ambiguous"
    )


def reading_options(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("sheet", "encoding", "decimal")}


def add_dataset_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", metavar="COLUMN", help="the classes (default: the last column)")
    for name, meaning in (("ignore", "to leave out"), ("text", "of categories, even if numbered")):
        parser.add_argument(
            f"--{name}",
            action="append",
            default=[],
            metavar="COLUMN",
            help=f"a column {meaning}; may be repeated",
        )
    add_reading_options(parser)


def dataset_options(options: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords of `read_dataset`."""
    columns = {name: getattr(options, name) for name in ("target", "ignore", "text")}
    return columns | reading_options(options)
