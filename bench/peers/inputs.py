"""Reads the network and the featurised places that export.go writes beside this file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int32]

DIRECTORY = Path(__file__).parent


def read(name: str, dtype: str = "int32") -> NDArray[np.integer]:
    return np.fromfile(DIRECTORY / f"{name}.{dtype}", dtype)


NAME_WIDTH, CONTEXT_WIDTH, TAGS, SHIFT, INPUT_ZERO, LOGIT_UNIT = map(int, read("constants"))
BEST_TAGS = read("best_tags")
BEST_LOGITS = read("best_logits") / LOGIT_UNIT
ROWS = len(BEST_TAGS)


class Lists:
    """One list of integers for each place."""

    def __init__(self, name: str) -> None:
        self.items, ends = read(f"{name}_items"), read(f"{name}_ends")
        self.lengths = np.diff(ends, prepend=0).astype(np.int32)
        self.starts = ends - self.lengths

    def flat(self, places: Integers) -> tuple[Integers, Integers]:
        """Returns the places' lists end to end, and where each starts."""
        lengths = self.lengths[places]
        offsets = np.cumsum(lengths, dtype=np.int32) - lengths
        return self.items[np.repeat(self.starts[places] - offsets, lengths) + np.arange(lengths.sum())], offsets

    def padded(self, places: Integers, filler: int) -> Integers:
        """Returns the places' lists as the rows of a matrix."""
        lengths = self.lengths[places]
        matrix = np.full((len(places), max(lengths.max(), 1)), filler, np.int32)
        matrix[np.arange(matrix.shape[1]) < lengths[:, None]] = self.flat(places)[0]
        return matrix


class Embedding(Lists):
    """A place's inputs are the sum of its rows of the table, times its scale."""

    def __init__(self, name: str, width: int, gated: bool = False) -> None:
        super().__init__(name)
        self.name = name
        self.table = read(f"{name}_table", "int8").reshape(-1, width)
        multipliers = read(f"{name}_multipliers").astype(np.int64)
        scales = multipliers[np.minimum(self.lengths, len(multipliers) - 1)]
        if gated:
            gates = np.concatenate(([0], np.cumsum(self.table[self.items, -1], dtype=np.int64)))
            scales //= np.maximum(gates[self.starts + self.lengths] - gates[self.starts], 1)
        self.scales = (scales[:, None] / (1 << SHIFT)).astype(np.float32)


@dataclass
class Layer:
    """Computes (inputs @ weights) * scales + biases."""

    weights: NDArray[np.int8]
    scales: Floats
    biases: Floats

    @property
    def float_weights(self) -> Floats:
        return self.weights * self.scales


def read_layer(name: str, width: int | None, input_zero: int, unit: int) -> Layer:
    scales = read(f"{name}_multipliers") / (1 << SHIFT)
    weights = read(f"{name}_weights", "int8").reshape(-1, len(scales))
    # The stored biases hold half a step for rounding, and cancel the inputs' zero.
    biases = (read(f"{name}_biases") + input_zero * weights.sum(0)) * scales - 0.5
    return Layer(
        np.ascontiguousarray(weights[:, :width]),
        (scales[:width] / unit).astype(np.float32),
        (biases[:width] / unit).astype(np.float32),
    )


LISTS = [Lists("name"), Lists("context")]
# An LSTM has no embeddings to sum.
EMBEDDINGS = [Embedding("name", NAME_WIDTH, gated=True), Embedding("context", CONTEXT_WIDTH)] if NAME_WIDTH else []
HIDDEN = read_layer("hidden", None, INPUT_ZERO, 1)
OUTPUT = read_layer("output", TAGS, 0, LOGIT_UNIT)
