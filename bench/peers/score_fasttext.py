"""Scores with fastText, from name and country to the tags that pass 0.5.

It cannot run the network of pgtags, so it gets a model of its own, with the same width, table
size and n-grams, and no hidden layer. A short training on the best tags of pgtags is enough to time it.
"""

import fasttext

from inputs import BEST_TAGS, DIRECTORY, EMBEDDINGS
from timing import report_scoring


def main() -> None:
    lines = (DIRECTORY / "lines.txt").read_text("utf-8").split("\n")[:-1]
    examples = DIRECTORY / "fasttext.txt"
    examples.write_text("".join(f"__label__{tag} {line}\n" for tag, line in zip(BEST_TAGS, lines, strict=True)), "utf-8")
    buckets, width = EMBEDDINGS[0].table.shape
    model = fasttext.train_supervised(
        str(examples), loss="ova", dim=width, bucket=buckets, minn=1, maxn=5, wordNgrams=2, epoch=2, thread=1, verbose=0
    )
    report_scoring(lambda places: [lines[i] for i in places], lambda batch: model.predict(batch, k=-1, threshold=0.5), None)


if __name__ == "__main__":
    main()
