"""Tags table places as a tuned script would: export by COPY, score with fastText, import by COPY, UPDATE.

Each core takes its own range of keys through all four steps, and the first three overlap. Unlike
pgtags, it reads no hours, keeps no record and does not notice concurrent edits.

    script.py train MODEL PSQL LINE     learns the tags of the first 50,000 rows of table answers
    script.py tag MODEL PSQL LINE
    script.py export MODEL PSQL LINE    prints each name and its tags, and imports nothing

LINE is the SQL for fastText's input. PGTAGS_UPSTREAM names the database.
"""

import multiprocessing
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import fasttext

LINE = sys.argv[4]
BATCH_BYTES = 1 << 18

Model = fasttext.FastText._FastText


def psql(*statements: str) -> list[str]:
    return [sys.argv[3], "-XAtq", "-v", "ON_ERROR_STOP=1", os.environ["PGTAGS_UPSTREAM"], *(f"--command={s}" for s in statements)]


def train(path: Path) -> None:
    """Uses the n-grams and the width that score_fasttext.py has."""
    labels = "(SELECT string_agg('__label__' || replace(tag, ' ', '_'), ' ') FROM unnest(tags) tag)"
    examples = path.with_suffix(".txt")
    examples.write_bytes(subprocess.check_output(psql(f"SELECT {labels} || ' ' || {LINE} FROM answers WHERE id <= 50000 AND tags <> '{{}}'")))
    model = fasttext.train_supervised(
        str(examples), loss="ova", dim=32, bucket=500_000, minn=1, maxn=5, wordNgrams=2, epoch=5, lr=0.5, thread=1, verbose=0
    )
    model.save_model(str(path))


def score(model: Model, columns: str, in_range: str) -> Iterator[Iterator[tuple]]:
    """Gives batches of rows: the columns, then the predicted tags as elements of an array."""
    elements = {label: '"' + label.removeprefix("__label__").replace("_", " ") + '"' for label in model.labels}
    export = subprocess.Popen(
        psql(f"COPY (SELECT {columns}, {LINE} FROM places WHERE {in_range}) TO STDOUT"), stdout=subprocess.PIPE, encoding="utf-8"
    )
    assert export.stdout
    while batch := export.stdout.readlines(BATCH_BYTES):
        *values, lines = zip(*(row[:-1].split("\t") for row in batch))
        answers, _ = model.predict(list(lines), k=-1, threshold=0.5)
        yield zip(*values, ([elements[label] for label in labels] for labels in answers))
    if export.wait():
        sys.exit("psql failed")


def export_range(model: Model, in_range: str) -> None:
    for batch in score(model, "name", in_range):
        sys.stdout.write("".join([f"{name}\t{{{','.join(tags)}}}\n" for name, tags in batch]))


def tag_range(model: Model, in_range: str) -> None:
    load = subprocess.Popen(
        psql(
            "SET work_mem = '1GB'; SET jit = off; CREATE TEMP TABLE predicted (id int, added text[])",
            "COPY predicted FROM STDIN",
            "ANALYZE predicted (id)",
            f"UPDATE places SET tags = tags || added FROM predicted WHERE places.id = predicted.id AND {in_range}",
        ),
        stdin=subprocess.PIPE,
        encoding="utf-8",
    )
    assert load.stdin
    for batch in score(model, "id, array_to_string(tags, '|')", in_range):
        rows = []
        for key, known, added in batch:
            if known != r"\N":
                added = [element for element in added if element[1:-1] not in known.split("|")]
            if added or known == r"\N":
                rows.append(f"{key}\t{{{','.join(added)}}}\n")
        load.stdin.write("".join(rows))
    load.stdin.close()
    if load.wait():
        sys.exit("psql failed")


def on_each_core(work: Callable[[Model, str], None], path: Path) -> None:
    model = fasttext.load_model(str(path))
    last = int(subprocess.check_output(psql("SELECT max(id) FROM places")))
    cores = len(os.sched_getaffinity(0))
    fork = multiprocessing.get_context("fork")
    ranges = [f"places.id BETWEEN {last * i // cores + 1} AND {last * (i + 1) // cores}" for i in range(cores)]
    workers = [fork.Process(target=work, args=(model, in_range)) for in_range in ranges]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if any(worker.exitcode for worker in workers):
        sys.exit("a worker failed")


if __name__ == "__main__":
    if sys.argv[1] == "train":
        train(Path(sys.argv[2]))
    else:
        on_each_core({"tag": tag_range, "export": export_range}[sys.argv[1]], Path(sys.argv[2]))
