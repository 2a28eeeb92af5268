"""Training on several devices, under `accelerate launch`.

The first process leads: it alone reads the store, validates and saves. The others are sent each
trial, and only compute gradients on their share of every step.
"""

from contextlib import suppress
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list

from coherence.records.errors import InputError
from coherence.training.loop import Loop
from coherence.training.recipes import recipe_named


def broadcast(message: Any = None) -> Any:
    """Send the main process's message to every process, and return it."""
    return broadcast_object_list([message])[0] if PartialState().num_processes > 1 else message


def is_main_process() -> bool:
    """Say whether this is the main process. It also picks the device, so call it before loading."""
    return bool(PartialState(cpu=not torch.cuda.is_available()).is_main_process)


def follow() -> None:
    """Take part in the leader's trials, until it sends None."""
    while trial := broadcast():
        name, settings, train, validation, seed = trial
        recipe = recipe_named(name).implementation()(settings, train, validation, seed)
        # The leader meets the same error at the same step, and reports it.
        with suppress(InputError):
            Loop(recipe, settings, seed, None).run(lambda step: None)
