"""Write the shipped orderer's training and validation data: `prepare.py DATA OUT`.

DATA holds the public files named below, in any subfolders. OUT gets train.jsonl and
validation.jsonl, and the fingerprints.npz that lies beside the weights.
"""

import sys
from pathlib import Path

from selection import apart_from, distinct

from coherence.analysis.leaks import FINGERPRINTS_FILE, Corpus
from coherence.formats import read, write_jsonl
from coherence.records.items import Dialogue


def dialogues(data: Path, name: str, part: str | None = None) -> list[Dialogue]:
    path = next(data.rglob(name), None)
    if path is None:
        sys.exit(f"{name} is not under {data}. The model card says where it comes from.")
    items = [item for item in read(path, part=part).items if isinstance(item, Dialogue)]
    return [
        Dialogue(id=f"{path.stem}/{item.id}", turns=item.turns, correct_order=item.correct_order)
        for item in items
    ]


def main(data: Path, out: Path) -> None:
    tests = [
        *dialogues(data, "dialogsum.test.processed-output-permuted.json"),
        *dialogues(data, "sled-dataset-permuted.json"),
    ]
    validation = dialogues(data, "dialogsum.validation.processed-output-permuted.json")
    corpus = [
        *dialogues(data, "DialogSum_Data.zip", "train"),
        *dialogues(data, "dialogues_text.zip"),
    ]
    parts = {
        "train": distinct(apart_from(corpus, [*tests, *validation])),
        "validation": apart_from(validation, tests),
    }
    out.mkdir(parents=True, exist_ok=True)
    for name, kept in parts.items():
        write_jsonl((d.model_dump(exclude_none=True) for d in kept), out / f"{name}.jsonl")
        print(f"{name}: {len(kept):,} dialogues, {sum(len(d.turns) for d in kept):,} turns")
    Corpus(parts["train"]).fingerprints.save(out / FINGERPRINTS_FILE)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
