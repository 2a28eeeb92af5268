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


def _class_names(config: Any) -> list[str]:
    return [str(config.id2label[k]).lower() for k in range(len(config.id2label))]


def nli_classes(config: Any) -> tuple[int, int] | None:
    """Return a model's classes for entailment and contradiction, if it has one of each."""
    classes = list(enumerate(_class_names(config)))
    true = [k for k, name in classes if name.startswith("entail")]
    false = [k for k, name in classes if name.startswith(("contradict", "not", "non"))]
    return (true[0], false[0]) if len(true) == len(false) == 1 else None


class NliClassifier:
    """Says true when entailment outscores contradiction, or with `argmax` every other class."""

    def __init__(self, pretrained: Pretrained, *, argmax: bool) -> None:
        self.pretrained = pretrained
        self._names = _class_names(pretrained.model.config)
        if not (classes := nli_classes(pretrained.model.config)):
            raise InputError(
                f"'{pretrained.name}' is no NLI model: its classes are {', '.join(self._names)}. "
                "Choose one with entailment and contradiction, such as "
                "hf:cross-encoder/nli-deberta-v3-small."
            )
        self._true, false = classes
        others = [k for k in range(len(self._names)) if k != self._true]
        self._other_classes = others if argmax else [false]

    def encode(self, case: EntailCase) -> list[Encoded]:
        """Encode the dialogue with the hypothesis, which is one row."""
        return [_encode_pair(self.pretrained, transcript(case), case.hypothesis)]

    def log_odds(self, encoded: Sequence[Sequence[Encoded]]) -> Any:
        """Return how far each item's 'true' outscores its 'false'."""
        return self._margin(self._logits(encoded))

    def _logits(self, encoded: Sequence[Sequence[Encoded]]) -> Any:
        inputs = padded(self.pretrained, [row for (row,) in encoded])
        return self.pretrained.model(**inputs).logits.float()

    def _margin(self, logits: Any) -> Any:
        return logits[..., self._true] - logits[..., self._other_classes].amax(-1)

    def __call__(self, cases: Sequence[EntailCase]) -> list[EntailOutput]:
        import torch

        encoded = [self.encode(case) for case in cases]
        judged = {}
        for group in length_batches([len(row["input_ids"]) for (row,) in encoded], padding=0.15):
            with torch.inference_mode():
                logits = self._logits([encoded[k] for k in group])
            for k, own in zip(group, logits, strict=True):
                probability = float(self._margin(own).sigmoid())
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

    def log_odds(self, encoded: Sequence[Sequence[Encoded]]) -> Any:
        """Return how far each item's 'True' outscores its 'False'."""
        flat = padded(self.pretrained, [row for choices in encoded for row in choices])
        inputs = {
            name: rows.view(len(encoded), len(self.CHOICES), -1) for name, rows in flat.items()
        }
        return self.pretrained.model(**inputs).logits.float().diff()[:, 0]

    def __call__(self, cases: Sequence[EntailCase]) -> list[EntailOutput]:
        import torch

        encoded = [self.encode(case) for case in cases]
        probabilities: dict[int, float] = {}
        lengths = [2 * len(rows[0]["input_ids"]) for rows in encoded]
        for group in length_batches(lengths, padding=0.15):
            with torch.inference_mode():
                found = self.log_odds([encoded[k] for k in group]).sigmoid()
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
