"""The recipes for BERT, GraphFlow, HAM and ExCorD."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor, nn

from coherence import formats
from coherence.backends.models import family_of, load_config, load_unshared
from coherence.features.interview.question_generator import load_generator
from coherence.features.interview.recipes.examples import (
    TrainingExample,
    examples_of,
)
from coherence.features.interview.recipes.settings import (
    ExcordSettings,
    GraphFlowSettings,
    HamSettings,
    ReaderSettings,
)
from coherence.features.interview.rewrites import reference_history, rewrite
from coherence.features.interview.settings import AnswerSettings
from coherence.features.interview.systems.readers import networks
from coherence.features.interview.systems.readers.config import reader_config
from coherence.features.interview.systems.readers.system import (
    Reader,
    load_heads,
    new_network,
    save_heads,
)
from coherence.features.interview.task import ANSWER, case_of
from coherence.records.errors import InputError
from coherence.records.items import Conversation, Rewrite
from coherence.records.orders import seeded
from coherence.training.pretrained import FineTuning, save_model, starting_model
from coherence.training.recipes import starting_point
from coherence.training.validation import Figures, Validation

S = TypeVar("S", bound=ReaderSettings)

_MARGINS = (0.0, -0.4, -0.8, -1.2, -1.6, 0.5, 1.0, *map(float, range(-2, -14, -1)))
"""Of two that do equally well, the earlier is taken. The lowest offset `weigh_spans`."""


class ReaderRecipe(FineTuning[S]):
    """BERT's recipe, which the other three extend."""

    model: networks.ReaderNetwork

    def build(self) -> None:
        settings, start = self.settings, starting_point(self.settings.model)
        if family_of(start) in ("decoder", "encoder-decoder"):
            raise InputError(
                f"'{settings.model}' is no encoder. Choose a model such as "
                "google-bert/bert-base-uncased."
            )
        self.model = new_network(starting_model(settings, "AutoModel"), settings.network)
        self._inherit_heads(start)
        self.system = Reader(self.model, AnswerSettings())

    def _inherit_heads(self, start: str) -> None:
        """A reader, or a model that was trained on SQuAD, hands on its output layers."""
        heads = self.model.heads
        if reader_config(start):
            load_heads(self.model, start, all_of_them=False)
        elif heads and "ForQuestionAnswering" in str(load_config(start).architectures):
            trained = load_unshared(start, "AutoModelForQuestionAnswering").model
            heads.span.load_state_dict(trained.qa_outputs.state_dict())

    def length(self, item: Conversation) -> int:
        passage = self.model.encoding.passage(item.passage)
        if not passage.first_tokens:
            raise InputError("The passage has no word that the model can read.")
        return len(passage.ids)

    def example(self, item: Conversation, epoch: int) -> list[TrainingExample]:
        return examples_of(item)

    def validation_on(self, items: Sequence[Conversation]) -> Validation:
        # With F1 on answerable questions, so that always abstaining does not win.
        return Validation(ANSWER, list(map(case_of, items)), self.seed)

    def validate(self) -> Figures:
        """First set the margin to abstain that gives the best F1. The passages are read once."""

        def f1_with(margin: float) -> float:
            self.model.config = self.model.config.model_copy(update={"abstain_margin": margin})
            return self.validation.measure(self.system)["f1"].value or 0.0

        if self.validation.cases:
            f1_with(max(_MARGINS, key=f1_with))
        return super().validate()

    def batches(self, epoch: int) -> Sequence[list[TrainingExample]]:
        examples = [each for item, _ in self._items for each in self.example(item, epoch)]
        seeded("batches", self.seed, epoch).shuffle(examples)
        size = self.settings.batch_size
        return [examples[start : start + size] for start in range(0, len(examples), size)]

    def loss(self, batch: Sequence[TrainingExample]) -> Tensor:
        found = self.model([example.request for example in batch])
        return torch.stack([self.loss_of(*pair) for pair in zip(batch, found, strict=True)]).mean()

    def loss_of(self, example: TrainingExample, logits: networks.ReaderLogits) -> Tensor:
        """Compute one example's cross-entropy, on the kind of answer and on its span."""
        loss = _cross_entropy(logits.kind, networks.KINDS.index(example.kind))
        if words := self.model.encoding.passage(example.request.passage).words_in(example.span):
            start = _cross_entropy(logits.start, words[0])
            loss = loss + (start + _cross_entropy(logits.end, words[-1])) / 2
        return loss

    def save(self, folder: Path) -> None:
        save_model(self.model.encoding.pretrained, folder)
        save_heads(self.model, folder)


def _cross_entropy(logits: Tensor, target: int) -> Tensor:
    return -logits.log_softmax(-1)[target]


class GraphFlowRecipe(ReaderRecipe[GraphFlowSettings]):
    """Trains GraphFlow on whole dialogues, by default with a frozen encoder."""

    def build(self) -> None:
        super().build()
        if self.settings.freeze_encoder:
            self.model.encoding.freeze()

    def batches(self, epoch: int) -> Sequence[list[TrainingExample]]:
        """Batch whole dialogues, so that the gradient flows back through the turns."""
        items = seeded("batches", self.seed, epoch).sample(self._items, self.size)
        size = self.settings.batch_size
        return [
            [each for item, _ in items[start : start + size] for each in self.example(item, epoch)]
            for start in range(0, self.size, size)
        ]


class HamRecipe(ReaderRecipe[HamSettings]):
    """Trains HAM, with an added loss on QuAC's dialogue acts."""

    def loss_of(self, example: TrainingExample, logits: networks.ReaderLogits) -> Tensor:
        assert logits.yesno is not None and logits.followup is not None
        yesno = _cross_entropy(logits.yesno, networks.YESNO.index(example.exchange.yesno))
        follow = _cross_entropy(logits.followup, networks.FOLLOWUP.index(example.exchange.followup))
        return super().loss_of(example, logits) + self.settings.acts_loss * (yesno + follow)


class ExcordRecipe(ReaderRecipe[ExcordSettings]):
    """Trains ExCorD to answer a question and its self-contained rewrite alike."""

    def __init__(
        self,
        settings: ExcordSettings,
        train: Sequence[Conversation],
        validation: Sequence[Conversation],
        seed: int,
    ) -> None:
        known = _rewrites_in(settings.rewrites) if settings.rewrites else {}
        super().__init__(settings, train, validation, seed)
        places = [(item, k) for item, _ in self._items for k in range(len(item.exchanges))]
        lacking = [(item, k) for item, k in places if item.exchanges[k].id not in known]
        asked = [(item, k, reference_history(item, k)) for item, k in lacking]
        chosen = AnswerSettings(rewriter=settings.rewriter)
        generate = load_generator(chosen) if lacking and settings.epochs else None
        written = rewrite(generate, chosen.rewriter_prompt, asked) if generate else ()
        ids = (item.exchanges[k].id for item, k in lacking)
        self._rewrites = known | dict(zip(ids, written, strict=False))
        self.note = (
            f"Of {len(places):,} self-contained questions, the rewriter '{settings.rewriter}' "
            f"wrote {len(written):,} ({len(written) / len(places):.0%})."
        )

    def loss(self, batch: Sequence[TrainingExample]) -> Tensor:
        requests = [
            (each.request, replace(each.request, question=self._rewrites[each.exchange.id]))
            for each in batch
        ]
        # A question that is self-contained already is its own rewrite, and is read once.
        distinct = list(dict.fromkeys(request for pair in requests for request in pair))
        found = dict(zip(distinct, self.model(distinct), strict=True))
        losses = [
            self.loss_of(example, found[original])
            + self.settings.rewritten_loss * self.loss_of(example, found[rewritten])
            + self.settings.consistency_loss * divergence(found[original], found[rewritten])
            for example, (original, rewritten) in zip(batch, requests, strict=True)
        ]
        return torch.stack(losses).mean()


def _rewrites_in(path: str) -> dict[str, str]:
    items = formats.read(Path(path).expanduser()).items
    if rewrites := {item.id: item.rewrite for item in items if isinstance(item, Rewrite)}:
        return rewrites
    raise InputError(f"{path} holds no rewritten questions. Name one of CANARD's files.")


def divergence(original: networks.ReaderLogits, rewritten: networks.ReaderLogits) -> Tensor:
    """Compute the KL divergence from the rewritten question's answer, which is held fixed."""

    def between(student: Tensor, teacher: Tensor) -> Tensor:
        logs = student.log_softmax(-1), teacher.detach().log_softmax(-1)
        return nn.functional.kl_div(*logs, reduction="sum", log_target=True)

    span = between(original.start, rewritten.start) + between(original.end, rewritten.end)
    return span / 2 + between(original.kind, rewritten.kind)
