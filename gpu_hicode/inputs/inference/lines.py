"""Sampling of a text's lines, to infer its layout without parsing all of it."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from gpu_hicode.core.limits import MAX_LINE_BYTES
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.frames import SAMPLE_ROWS
from gpu_hicode.inputs.inference import cells
from gpu_hicode.inputs.inference.separators import (
    WHITESPACE,
    infer_separator,
    is_comment_or_blank,
    split_cells,
)
from gpu_hicode.inputs.table import EmptyInputError

MAX_TITLE_ROWS = 20

_HEAD_ROWS = 200
_SAMPLE_BYTES = 2**18
# A quoted cell may span lines.
_LINE = re.compile(rb'(?:(?<![^\n,;\t])"(?:[^"]|""){0,4096}+"(?=[\n,;\t])|[^\n"]++|")*+\n')


def get_comment_pattern(*, has_numeric_ids: bool) -> str:
    """Return the regex of a comment prefix. Among string ids, "#tag" is an id, not a comment."""
    return (
        f"(?!{cells.SPREADSHEET_ERROR_PATTERN})[#%]" if has_numeric_ids else r"[#%]+(?![^ =*\n-])"
    )


def make_line_length_error() -> InputError:
    """Return the error for a line longer than `MAX_LINE_BYTES`."""
    return InputError(
        f"a line is longer than the limit of {MAX_LINE_BYTES // 2**20} MiB, or a quotation mark "
        "is never closed; write one edge per line"
    )


class LineSample:
    """The first lines of a text and evenly spaced later lines, split into cells.

    Attributes
    ----------
    lines
        The sampled lines; the first `n_head_lines` are the first lines of the text.
    line_offsets
        The byte offset of each of those first lines, and of the line after them.
    cells
        The cells of each line.
    rows
        The indices of the lines that are neither blank nor comments.
    width
        The most common number of cells in a row.
    has_numeric_ids
        Whether the first column is numeric.
    """

    def __init__(self, text: bytes, separator: str | None = None) -> None:
        self.text = text
        self.lines, self.line_offsets = _read_head_lines(text)
        self.n_head_lines = len(self.lines)
        self.lines += _sample_later_lines(text, self.line_offsets[-1])
        self.separator = separator or infer_separator(self.lines)
        self.cells = [
            split_cells(self._strip_inline_comment(line), self.separator) for line in self.lines
        ]
        first_column = [
            self.cells[row][0]
            for row, line in enumerate(self.lines)
            if not is_comment_or_blank(line)
        ]
        self.has_numeric_ids = cells.are_numbers(
            first_column[min(len(first_column) // 2, MAX_TITLE_ROWS) :]
        )
        self.rows = [row for row in range(len(self.lines)) if self._is_row(row)]
        if not self.rows or self.rows[0] >= self.n_head_lines:
            raise EmptyInputError("it has no rows; check that it is the intended file")
        widths = Counter(len(self.cells[row]) for row in self.rows[len(self.rows) // 3 :])
        self.width = max(widths, key=lambda width: (width > 1, widths[width], width))

    def add_row(self, line: str) -> None:
        """Add a data row that was not sampled."""
        self.rows.append(len(self.lines))
        self.lines.append(line)
        self.cells.append(split_cells(line, self.separator))

    def estimate_line_count(self) -> int:
        """Estimate the number of lines in the full text from the lengths of the sampled ones."""
        return len(self.text) * len(self.lines) // sum(len(line) + 1 for line in self.lines)

    def get_leading_rows(self) -> list[int]:
        """Return the rows that can be titles, the header or the first data row."""
        return [row for row in self.rows[:MAX_TITLE_ROWS] if row < self.n_head_lines]

    def count_non_empty(self, row: int) -> int:
        """Return the number of non-empty cells in `row`."""
        return sum(map(bool, self.cells[row]))

    def get_columns(self, rows: list[int], width: int) -> list[list[str]]:
        """Transpose `rows` into `width` columns, padding short rows with empty strings."""
        return [[(self.cells[r][c : c + 1] or [""])[0] for r in rows] for c in range(width)]

    def count_lines_from(self, row: int) -> int:
        """Return the number of lines from `row` to the end of the full text."""
        return self.text[self.line_offsets[row] :].strip().count(b"\n") + 1

    def has_recurring_id(self, row: int) -> bool:
        """Return whether one of the first two cells of `row` occurs in a later, distinct row."""
        for cell in filter(None, self.cells[row][:2]):
            cell_pattern = re.compile(re.escape(cell.encode()) + rb'(?=[\s",;|])')
            for match in islice(
                cell_pattern.finditer(self.text, self.line_offsets[row + 1]), SAMPLE_ROWS
            ):
                start = self.text.rfind(b"\n", 0, match.start()) + 1
                line = self.text[start : self.text.index(b"\n", match.end())].decode()
                other_cells = split_cells(line, self.separator)
                if cell in other_cells and other_cells != self.cells[row]:
                    return True
        return False

    def _strip_inline_comment(self, line: str) -> str:
        return re.sub(r"(?<=\S)\s+#\s.*", "", line) if self.separator == WHITESPACE else line

    def _is_row(self, row: int) -> bool:
        line = self.lines[row].strip()
        if not is_comment_or_blank(line):
            return any(self.cells[row])
        return len(self.cells[row]) > 1 and not re.match(
            get_comment_pattern(has_numeric_ids=self.has_numeric_ids), line
        )


def _read_head_lines(text: bytes) -> tuple[list[str], list[int]]:
    lines, line_offsets, n_rows = [], [0], 0
    for line in islice(_LINE.finditer(text), 100 * _HEAD_ROWS):
        if line.end() - line.start() > MAX_LINE_BYTES:
            raise make_line_length_error()
        lines.append(line[0][:-1].decode())
        line_offsets.append(line.end())
        n_rows += not is_comment_or_blank(lines[-1])
        if n_rows >= _HEAD_ROWS or (line.end() > _SAMPLE_BYTES and n_rows > 3):
            break
    return lines, line_offsets


def _sample_later_lines(text: bytes, start: int) -> Iterator[str]:
    """Yield evenly spaced lines from offset `start` on, skipping fragments of quoted cells."""
    step, n_bytes = (len(text) - start) // SAMPLE_ROWS, 0
    for _ in range(2 * SAMPLE_ROWS):
        end = text.find(b"\n", start)
        if end < 0 or (n_bytes := n_bytes + end - start) > _SAMPLE_BYTES:
            return
        if text.count(b'"', start, end) % 2 == 0:
            yield text[start:end].decode()
        start = text.find(b"\n", max(end, start + step - 1)) + 1 or len(text)
