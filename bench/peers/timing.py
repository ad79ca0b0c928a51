"""Times a peer as model.go times pgtags, and prints its rows a second as JSON."""

import json
import multiprocessing
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from inputs import BEST_LOGITS, BEST_TAGS, LISTS, ROWS, Floats, Integers

Batch = TypeVar("Batch")

BATCH_SIZES = (1, 32, 128, 512, 4096)
LEAST_SECONDS = 0.5
# A peer that runs our network must agree this well. The rest is rounding: pgtags
# rounds inputs and hidden units to 8 bits, and near ties fall either way.
LEAST_SAME_BEST_TAG, MOST_SCORE_ERROR = 0.97, 0.01


def cut(places: Integers, size: int) -> list[Integers]:
    return [places[start : start + size] for start in range(0, len(places), size)]


def measure(run: Callable[[Batch], object], batches: Sequence[Batch], rows: int, clock: Callable[[], float]) -> float:
    """Warms up, then repeats whole passes over the batches, which hold the given number of rows."""
    for batch in batches[:8]:
        run(batch)
    done, start = 0, clock()
    while done == 0 or clock() - start < LEAST_SECONDS:
        for batch in batches:
            run(batch)
        done += rows
    return done / (clock() - start)


def measure_two_copies(measure_one: Callable[[], float]) -> float:
    """Adds up forked copies, which share the weights and never wait for each other."""
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    workers = [context.Process(target=lambda: results.put(measure_one())) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        if worker.exitcode != 0:
            raise RuntimeError(f"a copy ended with status {worker.exitcode}")
    return sum(results.get() for _ in workers)


def check_agreement(logits_of: Callable[[Integers], Floats]) -> None:
    logits = np.concatenate([logits_of(places) for places in cut(np.arange(ROWS), 256)]).astype(np.float64)
    same = np.mean(logits.argmax(1) == BEST_TAGS)
    error = np.abs(np.tanh(logits[np.arange(ROWS), BEST_TAGS] / 2) - np.tanh(BEST_LOGITS / 2)).mean() / 2  # of the sigmoids
    if not (same >= LEAST_SAME_BEST_TAG and error <= MOST_SCORE_ERROR):
        raise RuntimeError(f"the peer has the best tag of pgtags for {same:.1%} of places, and its score is off by {error:.4f}")


def report_scoring(
    prepare: Callable[[Integers], Batch], run: Callable[[Batch], object], logits_of: Callable[[Integers], Floats] | None, gpu: bool = False
) -> None:
    """Times run alone: batches are prepared beforehand, from places of like length to spare padding."""
    if logits_of is not None:
        check_agreement(logits_of)
    name_lengths, context_lengths = (lists.lengths for lists in LISTS)
    order = np.lexsort((name_lengths, context_lengths > np.median(context_lengths)))

    def timer(size: int, clock: Callable[[], float]) -> Callable[[], float]:
        # Single rows are slow to prepare and to run, so a sample of them serves.
        groups = cut(order, size)
        groups = [groups[i] for i in np.random.default_rng(0).permutation(len(groups))[:8192]]
        batches = [prepare(places) for places in groups]
        return lambda: measure(run, batches, sum(map(len, groups)), clock)

    sizes, clock = ((512, 4096, ROWS), time.perf_counter) if gpu else (BATCH_SIZES, time.process_time)
    rates = {size: timer(size, clock)() for size in sizes}
    result = {f"batch {size}": rate for size, rate in rates.items()} | {"best batch": max(rates.values())}
    if not gpu:
        result["two cores"] = measure_two_copies(timer(max(rates, key=rates.__getitem__), time.perf_counter))
    print(json.dumps(result))


def report_training(step: Callable[[Batch], float], batches: Sequence[Batch], rows: int, set_threads: Callable[[int], None]) -> None:
    """Times steps, each of which gives its loss."""
    losses: list[float] = []
    result: dict[str, float] = {}
    for name, threads, clock in ("one core", 1, time.process_time), ("two cores", 2, time.perf_counter):
        set_threads(threads)
        result[name] = measure(lambda batch: losses.append(step(batch)), batches, rows, clock)
    if not losses[-1] < losses[0] / 2:
        raise RuntimeError(f"the network did not learn: the loss went from {losses[0]} to {losses[-1]}")
    print(json.dumps(result))
