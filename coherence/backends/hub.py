"""Find a Hugging Face model in a folder, the local cache or the hub, or say why it is not there."""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from pickle import UnpicklingError
from typing import TypeVar

from coherence.records.errors import InputError

T = TypeVar("T")
_DESCRIPTIONS = ("config.json", "adapter_config.json", "modules.json")
_WEIGHTS = (".safetensors", ".bin")


class ModelUnavailableError(InputError):
    """The model is not on this computer and cannot be fetched."""


def local_folder(name: str, at: str | None = None) -> Path | None:
    """Return the folder that already holds a model, without asking the network.

    Args:
        name: A folder, or a model's name on the hub.
        at: A commit, branch or tag of a model from the hub.
    """
    from huggingface_hub import try_to_load_from_cache

    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    for description in _DESCRIPTIONS:
        try:
            cached = try_to_load_from_cache(name, description, revision=at)
        except ValueError:
            return None
        if isinstance(cached, str):
            return Path(cached).parent
    return None


def is_downloaded(name: str) -> bool:
    """Tell whether a model's weights are on this computer."""
    folder = local_folder(name)
    return folder is not None and any(p.suffix in _WEIGHTS for p in folder.iterdir())


def never_fetched(name: str, file: str) -> bool:
    """Whether the cache neither holds this file of a hub model nor knows that there is none."""
    from huggingface_hub import try_to_load_from_cache

    return not Path(name).expanduser().is_dir() and try_to_load_from_cache(name, file) is None


def is_available(name: str) -> bool:
    """Whether the model is here already, or can be downloaded now."""
    try:
        if not is_downloaded(name):
            check_reachable(name)
    except ModelUnavailableError:
        return False
    return True


def folder_digest(folder: Path) -> str:
    """Hash a model's files. The hash is computed again only when one has been written."""
    files = {path: path.stat() for path in sorted(folder.rglob("*")) if path.is_file()}
    written = tuple((path, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in files.items())
    return _digest(folder, written)


@lru_cache(maxsize=64)
def _digest(folder: Path, files: tuple[tuple[Path, int, int, int], ...]) -> str:
    """Weights are read whole. Of other large files, such as old checkpoints, 16 samples are."""
    digest, sample = hashlib.sha256(), 1 << 20
    for path, size, *_ in files:
        digest.update(f"{path.relative_to(folder).as_posix()} {size}".encode())
        whole = path.parent == folder and path.suffix in _WEIGHTS
        with path.open("rb") as file:
            for offset in range(0, size, sample if whole else max(sample, size // 16)):
                file.seek(offset)
                digest.update(file.read(sample))
    return digest.hexdigest()


def files_revision(*files: Path) -> str:
    """Hash a system's weights, where its folder also has files that do not change its results."""
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def revision(name: str, at: str | None = None) -> str:
    """Return the commit of a model from the hub, or a hash of a folder's files."""
    folder = local_folder(name, at)
    if folder is None:
        return "unknown"
    return (folder_digest(folder) if Path(name).expanduser().is_dir() else folder.name)[:12]


def fetch(name: str, load: Callable[[str, bool], T]) -> T:
    """Call `load(name, local_files_only)`, going to the network only when files are missing."""
    if Path(name).expanduser().is_dir():
        return _explained(name, lambda: load(str(Path(name).expanduser()), True))
    if is_downloaded(name):
        try:
            return load(name, True)
        except (OSError, ValueError):
            pass
    check_reachable(name)
    return _explained(name, lambda: load(name, False))


def _explained(name: str, load: Callable[[], T]) -> T:
    from safetensors import SafetensorError

    try:
        return load()
    except UnpicklingError:
        raise InputError(
            f"The weights of '{name}' are a pickle that holds more than tensors. Loading it could "
            "run code, so it is refused. Use a copy in the safetensors format."
        ) from None
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:240]
        raise InputError(
            f"The model '{name}' cannot be loaded for this task ({cause}). Check that it is the "
            "right kind of model, and that its configuration, weights and tokenizer are all there."
        ) from None


def check_reachable(name: str) -> None:
    """Raise `ModelUnavailableError` unless the hub can give this model.

    It takes one quick request, where the libraries would retry for a minute and fail obscurely.
    """
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url

    unknown = ModelUnavailableError(
        f"There is no model named '{name}': it is neither a folder nor a public model on "
        "huggingface.co. Check the spelling, as in hf:distilbert/distilgpt2. For a private or "
        "gated model, accept its terms there and sign in with `hf auth login`."
    )
    for description in _DESCRIPTIONS:
        try:
            get_hf_file_metadata(hf_hub_url(name, description), timeout=15)
        except errors.HFValidationError:
            raise unknown from None
        except Exception as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            if status not in (401, 403, 404):
                raise ModelUnavailableError(
                    f"The model '{name}' is not on this computer, and huggingface.co cannot be "
                    "reached. Connect to the network and try again, or give the path of a folder "
                    "that holds the model. The built-in systems and BM25 need no download."
                ) from None
        else:
            return
    raise unknown
