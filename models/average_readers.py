"""Average the weights of readers that have one base model: `average_readers.py OUT READER...`.

Each is a folder. Their heads must descend from the same ones, or their mean is of no use.
"""

import argparse
import json
from collections.abc import Sequence
from functools import reduce
from operator import or_
from pathlib import Path
from shutil import copy

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from coherence.analysis.leaks import FINGERPRINTS_FILE, Fingerprints
from coherence.training.adapters import half_precision

RANK = 32
_ADAPTER, _HEADS, _CONFIG = "adapter_model.safetensors", "reader.safetensors", "adapter_config.json"


def mean_adapter(adapters: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
    """Return the adapter of `RANK` that is nearest to the mean change of each layer."""
    found = {}
    for down in (name for name in adapters[0] if "lora_A" in name):
        up = down.replace("lora_A", "lora_B")
        change = torch.stack([each[up].float() @ each[down].float() for each in adapters]).mean(0)
        left, sizes, right = torch.linalg.svd(change, full_matrices=False)
        found[up], found[down] = left[:, :RANK] * sizes[:RANK], right[:RANK]
    return half_precision(found)


def average(readers: Sequence[Path], out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    save_file(mean_adapter([load_file(reader / _ADAPTER) for reader in readers]), out / _ADAPTER)
    heads = [load_file(reader / _HEADS) for reader in readers]
    save_file({k: torch.stack([each[k] for each in heads]).mean(0) for k in heads[0]}, out / _HEADS)
    config = json.loads((readers[0] / _CONFIG).read_bytes()) | {"r": RANK, "lora_alpha": RANK}
    (out / _CONFIG).write_text(json.dumps(config, indent=2), encoding="utf-8")
    copy(readers[0] / "reader.json", out)
    seen = (Fingerprints.load(reader / FINGERPRINTS_FILE) for reader in readers)
    reduce(or_, seen).save(out / FINGERPRINTS_FILE)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("readers", type=Path, nargs="+")
    asked = parser.parse_args()
    average(asked.readers, asked.out)
