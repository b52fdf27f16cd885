"""Text tables: cells separated by commas, semicolons or tabs."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

from belieftrees.io._header import build_sheet, find_header, named_header, unnamed_cell
from belieftrees.io._sheet import SAMPLE_ROWS, Cells, Sheet, as_cells, is_blank

# In a tie the earlier wins: a comma may be a decimal mark, and the others are rarely in a cell.
_SEPARATORS = ("\t", ";", ",")

_CODE_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_BARE_BRACES = re.compile(r'\{(?<!"\{)[^{}"\n]*,')
_QUOTED_OR_BRACED = re.compile(r'"[^"]*"|(?<![^,\n]) *(\{[^{}"\n]*\}) *(?![^,\n])')


def read_delimited(
    raw: bytes, name: str, expected: Collection[str], encoding: str | None, decimal: str | None
) -> Sheet:
    text = _decode(raw, name, encoding)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(
            f"{name}, line {line}: found a NUL character, so this is not plain text; "
            "save it as CSV or xlsx, or if it is UTF-16 pass encoding='utf-16-le'"
        )
    if text.startswith("```"):
        text = _CODE_FENCE.sub("", text)

    braced = _quote_braces(text)
    readings = [_Reading(name, braced if mark == "," else text, mark) for mark in _SEPARATORS]
    reading = max(readings, key=lambda reading: reading.fit(expected))
    header = find_header(reading.sample, expected)
    if header is None:
        raise ValueError(f"{name}: the file is empty")
    return build_sheet(
        name,
        reading.sample[header],
        reading.columns_below(header),
        lambda row: f"line {reading.line_of(header + 1 + row)}",
        decimal,
    )


def _decode(raw: bytes, name: str, encoding: str | None) -> str:
    if encoding is None:
        from bs4.dammit import UnicodeDammit

        # A byte-order mark decides first. Statistical detectors misread short files.
        return UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    try:
        return raw.decode(encoding).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"{name}: cannot read it in the encoding {encoding!r}: {error}") from None


def _quote_braces(text: str) -> str:
    """Keep a set typed as {a, b}, without quotes, in one cell."""
    if not _BARE_BRACES.search(text):
        return text
    return _QUOTED_OR_BRACED.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], text)


class _Reading:
    """A text split by one separator. pandas reads the bulk, and `csv` finds lines for messages."""

    def __init__(self, name: str, text: str, separator: str) -> None:
        self._name, self._text, self._separator = name, text, separator
        self.sample: list[list[str]] = []
        try:
            self.sample.extend(record for _, record in islice(self._records(), SAMPLE_ROWS))
        except ValueError:  # Under the right separator, the full reading reports it.
            self.sample.append([])

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each record with the line on which it starts."""
        lines = (found[0] for found in re.finditer(r".*\n|.+", self._text))
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True)
        line = 1
        try:
            for record in reader:
                yield line, record
                line = reader.line_num + 1
        except csv.Error:
            raise self._open_quote(line) from None

    def _open_quote(self, line: int) -> ValueError:
        return ValueError(f"{self._name}, line {line}: a quotation mark is never closed")

    def line_of(self, record: int) -> int:
        return next(islice(self._records(), record, None))[0]

    def fit(self, expected: Collection[str]) -> tuple[bool, int]:
        """Rate the separator: it shows the expected names, and splits many lines alike."""
        widths = Counter(len(record) for record in self.sample if len(record) > 1)
        named = named_header(self.sample, expected) is not None
        return named and bool(widths), max(widths.values(), default=0)

    def columns_below(self, header: int) -> list[Cells]:
        import pandas as pd

        width = max(map(len, self.sample))
        try:
            table = pd.read_csv(
                io.BytesIO(self._text.encode()),
                sep=self._separator,
                names=range(width),
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        except pd.errors.ParserError as error:
            return self._ragged_columns(header, width, "EOF inside string" in str(error))
        return [table[column].to_numpy()[header + 1 :] for column in table]

    def _ragged_columns(self, header: int, width: int, open_quote: bool) -> list[Cells]:
        """Read what pandas refused: spare separators are harmless, and spare cells are not."""
        rows = []
        for line, record in self._records():
            for cell in record[width:]:
                if not is_blank(cell):
                    raise ValueError(f"{self._name}, line {line}: {unnamed_cell(cell)}")
            rows.append(record[:width] + [""] * (width - len(record)))
        if open_quote:
            raise self._open_quote(line)
        return [as_cells([row[column] for row in rows[header + 1 :]]) for column in range(width)]
