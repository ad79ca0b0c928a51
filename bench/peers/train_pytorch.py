"""Trains a network of the exported shape with PyTorch, on batches that are prepared beforehand.

    train_pytorch.py stock|custom
"""

import sys
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from inputs import EMBEDDINGS, HIDDEN, OUTPUT, ROWS, TAGS, Integers, Lists, read
from timing import cut, report_training

# On under a million rows, pgtags drops these shares of the name and context features, which saves work.
FEATURE_DROPOUT = (0.75, 0.5)
HIDDEN_DROPOUT = 0.05
TIMED_ROWS = 1 << 15


class Bags(NamedTuple):
    rows: Tensor
    starts: Tensor  # in rows, for each place
    places: Tensor  # for each of rows
    scales: Tensor


Batch = tuple[list[Bags], Tensor]


class Table:
    """Adagrad with one step size a row, as in pgtags. It is far faster than sparse autograd with optim.Adagrad."""

    def __init__(self, rows: int, width: int) -> None:
        self.weights, self.squares = torch.empty(rows, width).uniform_(-0.02, 0.02), torch.full((rows,), 1e-4)

    def sums(self, bags: Bags) -> Tensor:
        return functional.embedding_bag(bags.rows, self.weights, bags.starts, mode="sum").mul_(bags.scales)

    def step(self, bags: Bags, gradients: Tensor) -> None:
        gradients = gradients * bags.scales
        self.squares.index_add_(0, bags.rows, gradients.square().mean(1).index_select(0, bags.places))
        steps = self.squares.index_select(0, bags.rows).rsqrt_().mul_(-0.05)
        self.weights.index_add_(0, bags.rows, gradients.index_select(0, bags.places).mul_(steps[:, None]))


class StockTable:
    """What PyTorch itself offers: sparse gradients, and optim.Adagrad."""

    def __init__(self, rows: int, width: int) -> None:
        self.bag = nn.EmbeddingBag(rows, width, mode="sum", sparse=True)
        nn.init.uniform_(self.bag.weight, -0.02, 0.02)
        self.optimizer = torch.optim.Adagrad(self.bag.parameters(), 0.05)

    def sums(self, bags: Bags) -> Tensor:
        return self.bag(bags.rows, bags.starts) * bags.scales

    def step(self, _bags: Bags, _gradients: Tensor) -> None:
        self.optimizer.step()
        self.optimizer.zero_grad()


def prepare(places: Integers, labels: Lists, random: np.random.Generator) -> Batch:
    bags: list[Bags] = []
    for embedding, dropout in zip(EMBEDDINGS, FEATURE_DROPOUT, strict=True):
        rows, starts = embedding.flat(places)
        kept = random.random(len(rows)) >= dropout
        starts = np.concatenate(([0], np.cumsum(kept)))[starts]
        scales = np.maximum(embedding.lengths[places, None], 1) ** -0.5
        owners = np.repeat(np.arange(len(places)), embedding.lengths[places])[kept]
        bags.append(Bags(torch.tensor(rows[kept]).long(), torch.tensor(starts), torch.tensor(owners), torch.tensor(scales).float()))
    targets = np.zeros((len(places), TAGS), np.float32)
    targets[np.repeat(np.arange(len(places)), labels.lengths[places]), labels.flat(places)[0]] = 1
    return bags, torch.from_numpy(targets)


def main() -> None:
    size = int(read("batch")[0])
    rows, labels, random = min(ROWS, TIMED_ROWS), Lists("labels"), np.random.default_rng(0)
    batches = [prepare(places, labels, random) for places in cut(np.arange(rows), size)]

    torch.set_flush_denormal(True)
    tables = [(StockTable if sys.argv[1] == "stock" else Table)(*embedding.table.shape) for embedding in EMBEDDINGS]
    dense = nn.Sequential(nn.Linear(*HIDDEN.weights.shape), nn.ReLU(True), nn.Dropout(HIDDEN_DROPOUT), nn.Linear(*OUTPUT.weights.shape))
    optimizer = torch.optim.Adam(dense.parameters(), 0.002, fused=True)

    def step(batch: Batch) -> float:
        all_bags, targets = batch
        sums = [table.sums(bags).requires_grad_() for table, bags in zip(tables, all_bags, strict=True)]
        for inputs in sums:
            inputs.retain_grad()
        loss = functional.binary_cross_entropy_with_logits(dense(torch.cat(sums, 1)), targets, reduction="sum")
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        for table, bags, inputs in zip(tables, all_bags, sums, strict=True):
            table.step(bags, inputs.grad)
        return loss.item() / len(targets)

    report_training(step, batches, rows, torch.set_num_threads)


if __name__ == "__main__":
    main()
