"""Vectorized tokenization of lines with a variable number of tokens."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_hicode.inputs import arrow


class Tokens(NamedTuple):
    """All tokens of a text, in order."""

    strings: pa.Array
    line_index: np.ndarray  # The line of each token.
    position: np.ndarray  # The index of each token within its line.
    n_lines: int

    def select_by_mask(self, mask: np.ndarray) -> pa.Array:
        """Return the tokens at which `mask` is true."""
        return self.strings.filter(arrow.from_numpy(mask))

    def select_on_same_line(self, mask: np.ndarray, position: int) -> pa.Array:
        """For each token in `mask`, return the token at `position` on the same line."""
        indices = np.flatnonzero(mask)
        return self.strings.take(arrow.from_numpy(indices - self.position[indices] + position))

    def drop_by_mask(self, mask: np.ndarray) -> "Tokens":
        """Return the tokens at which `mask` is false, with their positions renumbered."""
        return _number_tokens(self.select_by_mask(~mask), self.line_index[~mask], self.n_lines)

    def get_line(self, line_index: int) -> str:
        """Return the tokens of one line, separated by spaces."""
        return " ".join(self.select_by_mask(self.line_index == line_index).to_pylist())


def tokenize_lines(text: bytes, separator: str | None = None) -> Tokens:
    """Split each line at `separator`, by default at whitespace, and drop empty tokens."""
    line_ends = np.flatnonzero(np.frombuffer(text, dtype=np.uint8) == ord("\n")) + 1
    lines = arrow.from_bytes(text, np.concatenate([[0], line_ends]))
    token_lists = (
        pc.split_pattern(lines, separator) if separator else pc.ascii_split_whitespace(lines)
    )
    strings = token_lists.flatten()
    if separator:
        strings = pc.ascii_trim_whitespace(strings)
    non_empty = arrow.to_numpy(pc.binary_length(strings)) > 0
    line_index = arrow.to_numpy(pc.list_parent_indices(token_lists))[non_empty]
    return _number_tokens(strings.filter(arrow.from_numpy(non_empty)), line_index, len(line_ends))


def _number_tokens(strings: pa.Array, line_index: np.ndarray, n_lines: int) -> Tokens:
    counts = np.bincount(line_index, minlength=n_lines)
    position = np.arange(len(line_index)) - (np.cumsum(counts) - counts)[line_index]
    return Tokens(strings, line_index, position, n_lines)
