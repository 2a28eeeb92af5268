"""The training loop that all recipes share. A resumed training ends as an unbroken one does."""

import io
import math
import time
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from importlib import import_module
from itertools import compress
from pathlib import Path
from statistics import median
from typing import Any, Protocol

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list
from torch import Tensor, nn

from coherence.backends.hub import folder_digest
from coherence.backends.models import quiet_transformers
from coherence.records.errors import InputError
from coherence.records.figures import Estimate
from coherence.records.orders import seeded
from coherence.store.archive import SIGNS_OF_DAMAGE
from coherence.store.atomic import atomic_write
from coherence.training.recipes import LoopSettings
from coherence.training.validation import Figures, Validation, validation_score

KEPT = "kept"
_CHECKPOINT = "checkpoint.pt"
_HASH_FILE = "kept.hash"
_FEWEST_TRIED, _MOST_TRIED, _SHARE_TRIED, _TRYING_SECONDS = 3, 15, 0.02, 8.0
_SHORTEST_ESTIMATED = 60
"""In batches."""


class Recipe(Protocol):
    """What the loop trains, made from settings, training and validation items, and a seed."""

    model: nn.Module
    validation: Validation
    used: set[str]
    """The ids of the items that it trains on."""
    skipped: dict[str, str]
    """Why each item that was left out was, by its id."""

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Return the optimizer's parameter groups."""

    def batches(self, epoch: int) -> Sequence[Any]:
        """Return an epoch's batches, which must be the same for the same seed and epoch."""

    def loss(self, batch: Any) -> Tensor:
        """Return a batch's mean loss."""

    def validate(self) -> Figures:
        """Measure the model on the validation items."""

    def save(self, folder: Path) -> None:
        """Write the trained system into a folder."""


@dataclass(frozen=True)
class Step:
    """Where a training is. Step 0 is the untrained start, which has figures but no loss."""

    number: int
    total: int
    epoch: int
    loss: float | None = None
    figures: Figures = field(default_factory=dict)


@dataclass
class _State:
    step: int = 0
    kept_epoch: int = 0
    kept_figures: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def figures(self) -> Figures:
        return {name: Estimate(**figure) for name, figure in self.kept_figures.items()}


def weight_decay_groups(model: nn.Module, weight_decay: float) -> list[dict[str, Any]]:
    """Parameter groups in which weight matrices decay, and biases and norms do not."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    return [
        {"params": [p for p in trained if p.ndim > 1], "weight_decay": weight_decay},
        {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0},
    ]


def learning_rate_at(step: int, total: int, settings: LoopSettings) -> float:
    """The learning rate of a step, counted from 0: a linear rise, then a linear fall."""
    rising = math.ceil(settings.warmup * total)
    share = (step + 1) / rising if step < rising else (total - step) / (total - rising)
    return settings.learning_rate * share


class Loop:
    """Trains a recipe, validating after each epoch and writing checkpoints to resume from."""

    def __init__(
        self, recipe: Recipe, settings: LoopSettings, seed: int, folder: Path | None
    ) -> None:
        """A process that follows another has no folder: it neither validates nor saves."""
        self._recipe, self._settings, self._seed, self._folder = recipe, settings, seed, folder
        self._trained = {n: p for n, p in recipe.model.named_parameters() if p.requires_grad}
        # The recipe has put its model where it belongs, as a 4-bit one must be when it is loaded.
        self._accelerator = Accelerator(device_placement=False, cpu=not torch.cuda.is_available())
        optimizer = _optimizer(recipe.parameter_groups(), settings)
        self._optimizer = self._accelerator.prepare_optimizer(optimizer)
        self._state = _State()

    def run(self, report: Callable[[Step], None]) -> tuple[int, Figures]:
        """Train from the folder's checkpoint, if it has one, and leave the system in `KEPT`.
        Gives the epoch that was kept, and its validation figures."""
        recipe, size = self._recipe, self._settings.accumulation * self._accelerator.num_processes
        epochs = range(1, self._settings.epochs + 1)
        lengths = [math.ceil(len(recipe.batches(epoch - 1)) / size) for epoch in epochs]
        total = sum(lengths)
        if not self._restore():
            report(Step(0, total, 0, figures=self._validate_and_keep(0)))
        saved_at, state = time.monotonic(), self._state
        for epoch in epochs:
            first, end = sum(lengths[: epoch - 1]), sum(lengths[:epoch])
            batches = recipe.batches(epoch - 1) if state.step < end else ()
            while state.step < end:
                start, kept = (state.step - first) * size, state.kept_epoch
                loss = self._step(batches[start : start + size], total)
                figures = self._validate_and_keep(epoch) if state.step == end else {}
                report(Step(state.step, total, epoch, loss, figures))
                due = time.monotonic() - saved_at >= self._settings.checkpoint_seconds
                # The checkpoint says which epoch is kept, so it is written whenever that changes.
                if state.step < total and (due or state.kept_epoch != kept):
                    self._checkpoint()
                    saved_at = time.monotonic()
        return state.kept_epoch, state.figures

    def seconds_needed(self) -> float | None:
        """Estimate the time of all the steps, by trying a few batches without learning from them.
        None if there are so few that the trial would itself take much of the time."""
        batches, epochs = self._recipe.batches(0), self._settings.epochs
        if len(batches) * epochs < _SHORTEST_ESTIMATED or len(batches) < 2:
            return None

        def seconds(batch: Any) -> float:
            started = time.monotonic()
            self._recipe.loss(batch).backward()
            self._optimizer.zero_grad()
            return time.monotonic() - started

        self._recipe.model.train()
        seconds(batches[0])  # It also pays for what is set up once.
        times: list[float] = []
        # Batches differ in size, and a long training can spare the time to try more of them.
        fewest = max(_FEWEST_TRIED, _SHARE_TRIED * len(batches) * epochs)
        for batch in batches[1 : 1 + _MOST_TRIED]:
            if len(times) < fewest or sum(times) < _TRYING_SECONDS:
                times.append(seconds(batch))
        # A recipe that keeps what its frozen layers have read is quicker the second time.
        again = min(seconds(batches[len(times)]) / times[-1], 1.0) if epochs > 1 else 0.0
        # The first large batch waits for memory, and can take many times as long as the rest.
        whole = median(times) * len(batches) * (1 + again * (epochs - 1))
        return whole / int(self._accelerator.num_processes)

    def _step(self, batches: Sequence[Any], total: int) -> float:
        step = self._state.step
        # Dropout depends on the step alone, so no generator's state needs saving.
        torch.manual_seed(seeded("step", self._seed, step).getrandbits(63))
        self._recipe.model.train()
        mean, accelerator = 0.0, self._accelerator
        for batch in batches[accelerator.process_index :: accelerator.num_processes]:
            loss = self._recipe.loss(batch) / len(batches)
            self._accelerator.backward(loss)
            mean += loss.item()
        if accelerator.num_processes > 1:
            mean = self._sum_over_processes(mean)
        if not math.isfinite(mean):
            raise InputError(
                f"The loss stopped being a number at step {step + 1:,}. Lower the learning rate, "
                "or use a higher precision."
            )
        self._accelerator.clip_grad_norm_(self._trained.values(), self._settings.clip)
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate_at(step, total, self._settings)
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._state.step += 1
        return mean

    def _sum_over_processes(self, loss: float) -> float:
        """Add up the gradients too. A parameter that no process used stays without one."""
        accelerator, parameters = self._accelerator, list(self._trained.values())
        own = torch.tensor(
            [loss, *(p.grad is not None for p in parameters)], device=accelerator.device
        )
        total, *used = accelerator.reduce(own, "sum").tolist()
        for parameter in compress(parameters, used):
            gradient = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            parameter.grad = accelerator.reduce(gradient, "sum")
        return float(total)

    def _validate_and_keep(self, epoch: int) -> Figures:
        """Validate after an epoch, and save the system if it is the one to keep so far."""
        if self._folder is None:
            return {}
        self._recipe.model.eval()
        figures, state = self._recipe.validate(), self._state
        keep = epoch == self._settings.epochs
        if figures and epoch and self._settings.keep == "best":
            score = partial(validation_score, metrics=self._recipe.validation.task.metrics)
            keep = not state.kept_epoch or score(figures) >= score(state.figures)
        if keep:
            (self._folder / KEPT).mkdir(parents=True, exist_ok=True)
            self._recipe.save(self._folder / KEPT)
            record_hash(self._folder)
            state.kept_epoch = epoch
            state.kept_figures = {name: figure.model_dump() for name, figure in figures.items()}
        return figures

    def _contents(self) -> dict[str, Any]:
        """Only what training changes, so that an adapter's checkpoint is small."""
        return {
            "state": asdict(self._state),
            "weights": {name: parameter.detach() for name, parameter in self._trained.items()},
            "optimizer": self._optimizer.state_dict(),
        }

    def _checkpoint(self) -> None:
        if self._folder:
            with atomic_write(self._folder / _CHECKPOINT, own=True) as file:
                torch.save(self._contents(), file)

    def _restore(self) -> bool:
        """Says whether there was a checkpoint. Every process starts from the leader's state."""
        if self._folder and (contents := _intact_checkpoint(self._folder)):
            self._load(contents)
        if self._accelerator.num_processes > 1:
            saved = io.BytesIO()
            torch.save(self._contents() if self._folder else {}, saved)
            (sent,) = broadcast_object_list([saved.getvalue()])
            self._load(torch.load(io.BytesIO(sent), map_location="cpu", weights_only=True))
        return self._state.step > 0

    def _load(self, contents: dict[str, Any]) -> None:
        with torch.no_grad():
            for name, parameter in self._trained.items():
                parameter.copy_(contents["weights"][name])
        self._optimizer.load_state_dict(contents["optimizer"])
        self._state = _State(**contents["state"])


def record_hash(folder: Path) -> None:
    """Record the hash of the system that a training's folder keeps."""
    with atomic_write(folder / _HASH_FILE, own=True) as file:
        file.write(folder_digest(folder / KEPT).encode())


def has_kept(folder: Path) -> bool:
    """Say whether the saved system is intact. The first version recorded no hash to check."""
    kept, hash_file = folder / KEPT, folder / _HASH_FILE
    return kept.is_dir() and (
        not hash_file.exists() or hash_file.read_bytes() == folder_digest(kept).encode()
    )


def _intact_checkpoint(folder: Path) -> dict[str, Any] | None:
    """None if it is missing or damaged, or the system that it says was kept is."""
    try:
        # torch writes checksums, but does not look at them.
        with zipfile.ZipFile(folder / _CHECKPOINT) as file:
            if file.testzip():
                return None
        contents = torch.load(folder / _CHECKPOINT, map_location="cpu", weights_only=True)
    except SIGNS_OF_DAMAGE:
        return None
    return contents if has_kept(folder) or not contents["state"]["kept_epoch"] else None


def _optimizer(groups: list[dict[str, Any]], settings: LoopSettings) -> Any:
    if settings.optimizer == "adamw":
        return torch.optim.AdamW(groups, lr=settings.learning_rate, fused=True)
    if not (torch.cuda.is_available() and quiet_transformers().utils.is_bitsandbytes_available()):
        raise InputError(
            "Paged AdamW needs a CUDA GPU and the bitsandbytes package. Install it with "
            "`pip install bitsandbytes` on such a machine, or set optimizer=adamw."
        )
    paged = import_module("bitsandbytes.optim").PagedAdamW32bit
    return paged(groups, lr=settings.learning_rate)
