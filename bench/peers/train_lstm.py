"""Trains the paper's base+s_geo+t_lstm with PyTorch, on batches that are prepared beforehand.

nn.LSTM has no recurrent dropout, so this network does without it.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from inputs import Integers, Lists, read
from timing import cut, report_training

NAME_TOKENS, HOURS_TOKENS, COUNTRIES, TAGS, EMBEDDING, STATE, UNITS, BATCH = map(int, read("lstm_sizes"))
NAMES, HOURS, COUNTRY, LABELS = (Lists(f"lstm_{name}") for name in ("names", "hours", "countries", "labels"))
DROPOUT = 0.3
# Only padded input reaches oneDNN's fused LSTM, which beats packed sequences. Groups of like length keep the padding small.
GROUP = 64


class Group(NamedTuple):
    rows: Tensor  # in the batch
    tokens: Tensor  # [step][row], padded
    lengths: Tensor


class Batch(NamedTuple):
    names: list[Group]
    hours: list[Group]
    countries: Tensor
    targets: Tensor


class Reader(nn.Module):
    """Gives the last state of each sequence, and zeros for an empty one."""

    def __init__(self, tokens: int, sparse: bool) -> None:
        super().__init__()
        self.embedding, self.lstm = nn.Embedding(tokens, EMBEDDING, sparse=sparse), nn.LSTM(EMBEDDING, STATE)

    def last_states(self, group: Group) -> Tensor:
        return self.lstm(self.embedding(group.tokens))[0][group.lengths - 1, torch.arange(len(group.rows))]

    def forward(self, groups: list[Group], rows: int) -> Tensor:
        states = torch.zeros(rows, STATE)
        for group in groups:
            states[group.rows] = self.last_states(group)
        return states


def groups_of(lists: Lists, places: Integers) -> list[Group]:
    lengths = lists.lengths[places]
    order = np.argsort(-lengths)[: np.count_nonzero(lengths)]
    return [
        Group(torch.tensor(rows), torch.tensor(lists.padded(places[rows], 0).T).long(), torch.tensor(lengths[rows]).long())
        for rows in cut(order, GROUP)
    ]


def prepare(places: Integers) -> Batch:
    targets = np.zeros((len(places), TAGS), np.float32)
    targets[np.repeat(np.arange(len(places)), LABELS.lengths[places]), LABELS.flat(places)[0]] = 1
    countries = torch.tensor(COUNTRY.padded(places, COUNTRIES)[:, 0]).long()
    return Batch(groups_of(NAMES, places), groups_of(HOURS, places), countries, torch.from_numpy(targets))


def main() -> None:
    rows = len(NAMES.lengths)
    batches = [prepare(places) for places in cut(np.arange(rows), BATCH)]

    torch.set_flush_denormal(True)
    names, hours = Reader(NAME_TOKENS, sparse=True), Reader(HOURS_TOKENS, sparse=False)
    countries, hidden = nn.Embedding(COUNTRIES + 1, UNITS, padding_idx=COUNTRIES), nn.Linear(2 * STATE, UNITS)
    head = nn.Sequential(nn.ReLU(True), nn.Dropout(DROPOUT), nn.Linear(UNITS, TAGS))
    dense = nn.ModuleList([names.lstm, hours, countries, hidden, head])
    optimizers = [torch.optim.SparseAdam(names.embedding.parameters()), torch.optim.Adam(dense.parameters(), fused=True)]

    def step(batch: Batch) -> float:
        count = len(batch.targets)
        states = torch.cat([names(batch.names, count), hours(batch.hours, count)], 1)
        logits = head(hidden(states) + countries(batch.countries))
        loss = functional.binary_cross_entropy_with_logits(logits, batch.targets, reduction="sum")
        loss.backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        return loss.item() / count

    report_training(step, batches, rows, torch.set_num_threads)


if __name__ == "__main__":
    main()
