"""Runs classifiers that read the dialogue and the hypothesis as a pair of texts."""

from collections.abc import Sequence
from typing import Any

from coherence.backends.models import Pretrained
from coherence.backends.tokens import Encoded, encode, length_batches, padded, require_room
from coherence.features.entailment.records import EntailCase, EntailOutput
from coherence.features.entailment.systems.text import transcript
from coherence.records.errors import InputError


def _encode_pair(pretrained: Pretrained, premise: str, hypothesis: str) -> Encoded:
    encoded = encode(pretrained.tokenizer, premise, hypothesis)
    require_room(pretrained, len(encoded["input_ids"]))
    return encoded


def _input_text(case: EntailCase) -> str:
    return f"{transcript(case)}\n\n{case.hypothesis}"


class NliClassifier:
    """Says true when entailment outscores contradiction, or with `argmax` every other class."""

    def __init__(self, pretrained: Pretrained, *, argmax: bool) -> None:
        self._pretrained = pretrained
        labels = pretrained.model.config.id2label
        self._names = [str(labels[k]).lower() for k in range(len(labels))]
        classes = list(enumerate(self._names))
        true = [k for k, name in classes if name.startswith("entail")]
        false = [k for k, name in classes if name.startswith(("contradict", "not", "non"))]
        if len(true) != 1 or len(false) != 1:
            raise InputError(
                f"'{pretrained.name}' is no NLI model: its classes are {', '.join(self._names)}. "
                "Choose one with entailment and contradiction, such as "
                "hf:cross-encoder/nli-deberta-v3-small."
            )
        self._true = true[0]
        self._other_classes = [k for k, _ in classes if k != self._true] if argmax else false

    def __call__(self, cases: Sequence[EntailCase]) -> list[EntailOutput]:
        import torch

        rows = [_encode_pair(self._pretrained, transcript(case), case.hypothesis) for case in cases]
        judged = {}
        for group in length_batches([len(row["input_ids"]) for row in rows], padding=0.15):
            with torch.inference_mode():
                inputs = padded(self._pretrained, [rows[k] for k in group])
                logits = self._pretrained.model(**inputs).logits.float()
            for k, own in zip(group, logits, strict=True):
                probability = float((own[self._true] - own[self._other_classes].max()).sigmoid())
                shares = zip(self._names, own.softmax(-1).tolist(), strict=True)
                judged[k] = EntailOutput(
                    label=probability > 0.5,
                    probability=probability,
                    raw=", ".join(f"{name} {share:.1%}" for name, share in shares),
                    prompt=_input_text(cases[k]),
                )
        return [judged[k] for k in range(len(cases))]


class MultipleChoiceClassifier:
    """Chan et al.'s BertForMultipleChoice: the hypothesis is followed by each label in turn."""

    CHOICES = ("False", "True")

    def __init__(self, pretrained: Pretrained) -> None:
        self.pretrained = pretrained

    def encode(self, case: EntailCase) -> list[Encoded]:
        """Encode the dialogue with the hypothesis, once for each choice."""
        premise = transcript(case)
        return [
            _encode_pair(self.pretrained, premise, f"{case.hypothesis} {c}") for c in self.CHOICES
        ]

    def logits(self, encoded: Sequence[Sequence[Encoded]]) -> Any:
        """Return a row for each item, with a column for each choice."""
        flat = padded(self.pretrained, [row for choices in encoded for row in choices])
        inputs = {
            name: rows.view(len(encoded), len(self.CHOICES), -1) for name, rows in flat.items()
        }
        return self.pretrained.model(**inputs).logits.float()

    def __call__(self, cases: Sequence[EntailCase]) -> list[EntailOutput]:
        import torch

        encoded = [self.encode(case) for case in cases]
        probabilities: dict[int, float] = {}
        lengths = [2 * len(rows[0]["input_ids"]) for rows in encoded]
        for group in length_batches(lengths, padding=0.15):
            with torch.inference_mode():
                found = self.logits([encoded[k] for k in group]).softmax(-1)[:, 1]
            probabilities |= zip(group, found.tolist(), strict=True)
        return [
            EntailOutput(
                label=probabilities[k] > 0.5,
                probability=probabilities[k],
                raw=f"True {probabilities[k]:.1%}",
                prompt=_input_text(case),
            )
            for k, case in enumerate(cases)
        ]
