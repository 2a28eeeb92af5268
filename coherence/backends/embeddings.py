"""Sentence embeddings, cached on disk by model and text."""

import copy
import hashlib
import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from coherence.backends import hub, models
from coherence.backends.devices import best_device, for_inference
from coherence.records.base import fingerprint
from coherence.records.orders import seeded
from coherence.records.words import words
from coherence.store.cache import cached

Vectors = NDArray[np.float32]

AUTO = "auto"
"""In place of a model's name, it leaves the choice to `embedding_model_for`."""
ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FOREIGN_WORDS = 0.15
_FOREIGN_TEXTS = 0.01

_CHUNK = 2048
_BLOCK = 20_000
_CALIBRATED_ON, _CHECKED_ON = 192, 48
_LEAST_AGREEMENT = 0.993
"""The mean cosine with the exact vectors that rounded ones must reach."""
_VERSION = 2
"""Raise it whenever the same model and text would give another vector."""
# Texts are only ever compared with their like, so both sides get the prompt for similarity.
_SIMILARITY_PROMPTS = ("sts", "sentence similarity", "sentence-similarity", "similarity")
_UNDECLARED_PROMPTS = {
    r"e5-(\w+-)*instruct": "Instruct: Retrieve semantically similar text.\nQuery: ",
    r"e5-(small|base|large)": "query: ",
    r"nomic-embed-text": "classification: ",
}
"""For families whose prompt is only in their card, by a pattern of their names."""
_OWN_NAME = re.compile(r'^(?:- name|base_model| *"_name_or_path"):\s+(?:- )?(\S+)', re.MULTILINE)
_PROMPT = "coherence"
_FRAME = 4
"""At least as many tokens as any tokenizer puts around a text."""


def embedding_model_for(*sources: Sequence[str]) -> str:
    """Choose the English model, unless a source has more than stray texts that it cannot read.

    It drops accents, and has one token for all that it lacks: most scripts, and every emoji.
    """
    if any(sum(map(_is_foreign, texts)) > _FOREIGN_TEXTS * len(texts) for texts in sources):
        return MULTILINGUAL_MODEL
    return ENGLISH_MODEL


def _is_foreign(text: str) -> bool:
    found = [] if text.isascii() else words(text)
    return sum(not word.isascii() for word in found) > _FOREIGN_WORDS * len(found)


def load_encoder(name: str) -> Any:
    """Load a sentence encoder, or reuse the loaded one if its files have not changed."""
    return _load_shared(name, *models.folder_hashes(name))


@lru_cache(maxsize=2)
def _load_shared(name: str, *_hashes: str) -> Any:
    def load(source: str, local: bool) -> Any:
        models.quiet_transformers()
        from sentence_transformers import SentenceTransformer

        # Fetched as a plain encoder, a model lacks the files that say how it pools its tokens.
        if local and hub.never_fetched(source, "modules.json"):
            raise OSError("its pooling settings are missing")
        return SentenceTransformer(
            source, device=best_device(), local_files_only=local, trust_remote_code=False
        )

    encoder = hub.fetch(name, load)
    if model := getattr(encoder[0], "auto_model", None):
        # sentence-transformers keeps no report of loading. The files are mapped, so this is quick.
        reporting = {"output_loading_info": True, "ignore_mismatched_sizes": True}
        _, report = type(model).from_pretrained(
            model.name_or_path, config=model.config, local_files_only=True, **reporting
        )
        models.require_all_weights(name, model, models.missing_weights(report))
    encoder.prompts[_PROMPT] = _similarity_prompt(name, encoder)
    return for_inference(encoder)


def _similarity_prompt(name: str, encoder: Any) -> str:
    declared = {key.lower(): text for key, text in encoder.prompts.items() if text}
    keys = [*_SIMILARITY_PROMPTS, str(encoder.default_prompt_name).lower()]
    # A model that marks only its queries was trained on bare text for all else.
    keys += ["query"] if declared.keys() & {"document", "passage"} else []
    if found := next((declared[key] for key in keys if key in declared), None):
        return str(found)
    # A copy in a folder, or a fine-tuned model, tells its family in its card or configuration.
    folder = hub.local_folder(name) or Path(name)
    files = [file for file in (folder / "README.md", folder / "config.json") if file.is_file()]
    said = "\n".join(file.read_text("utf-8", errors="replace") for file in files)
    names = " ".join([Path(name).name, *_OWN_NAME.findall(said)]).lower()
    known = (text for family, text in _UNDECLARED_PROMPTS.items() if re.search(family, names))
    return next(known, "")


def encode(
    encoder: Any, texts: Sequence[str], stand_in: Callable[[Sequence[str]], Vectors] | None = None
) -> Vectors:
    """Embed texts as unit vectors, without the cache.

    A text that is too long for the model is the mean of its parts, weighted by length.

    Args:
        stand_in: Embeds the parts, each after its prompt, in the encoder's place.
    """
    prompt = encoder.prompts[_PROMPT]
    parts = [_parts(encoder, prompt, text) for text in texts]
    flat = [part for some in parts for part in some]
    exact = partial(encoder.encode, normalize_embeddings=True, show_progress_bar=False)
    found = stand_in([prompt + part for part in flat]) if stand_in else exact(flat, prompt=prompt)
    vectors = np.asarray(found, np.float32)
    if len(flat) == len(texts):
        return vectors
    lengths = np.array([len(part) or 1 for part in flat], np.float32)
    sums = np.add.reduceat(vectors * lengths[:, None], np.cumsum([0, *map(len, parts[:-1])]))
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float32)


def _parts(encoder: Any, prompt: str, text: str) -> list[str]:
    """The text, halved until each part fits."""
    limit, whole = encoder.max_seq_length or math.inf, prompt + text
    # No token is shorter than a byte, so most texts need no counting.
    short = len(text) < 2 or len(whole.encode()) + _FRAME <= limit
    if short or len(encoder.tokenizer(whole, verbose=False)["input_ids"]) <= limit:
        return [text]
    middle = max(text.rfind(" ", len(text) // 4 + 1, len(text) // 2), 0) or len(text) // 2
    return _parts(encoder, prompt, text[:middle]) + _parts(encoder, prompt, text[middle:])


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


class Embedder:
    """Embeds texts as unit vectors, so that an inner product is a cosine, and caches them.

    Args:
        name: A sentence-transformers model's name or folder.
        folder: Where the cache's file goes.
    """

    def __init__(self, name: str, folder: Path) -> None:
        self.encoder = load_encoder(name)
        self.encode: Callable[[Sequence[str]], Vectors] = partial(encode, self.encoder)
        self.provenance = models.revisions(name) | {"prompt": self.encoder.prompts[_PROMPT]}
        self.identity = fingerprint(name, self.provenance, _VERSION)
        self._path = folder / f"{self.identity}.db"

    def rounded(self, texts: Sequence[str]) -> Self:
        """Return a quicker, less exact embedder for these texts, with a cache of its own.

        Where rounding is no quicker, or changes this model's vectors much, it is this embedder.
        """
        from coherence.backends import quick_encoder

        if not quick_encoder.is_supported(self.encoder):
            return self
        sample = seeded("rounding").sample(texts, min(_CALIBRATED_ON + _CHECKED_ON, len(texts)))
        checked, prompt = sample[:_CHECKED_ON], self.encoder.prompts[_PROMPT]
        try:
            shown = [prompt + text for text in sample[-_CALIBRATED_ON:]]
            quick = partial(
                encode, self.encoder, stand_in=quick_encoder.EightBitEncoder(self.encoder, shown)
            )
            agreement = (quick(checked) * self.embed(checked)).sum(axis=1).mean()
        except (AttributeError, RuntimeError):
            # Some models read their layers' weights themselves.
            return self
        if not agreement >= _LEAST_AGREEMENT:
            return self
        other = copy.copy(self)
        other.encode, other.identity = quick, fingerprint(self.identity, "eight bits", sample)
        other._path = self._path.with_stem(other.identity)
        return other

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one vector for each text."""
        keys = [_key(text) for text in texts]
        inputs = dict(zip(keys, texts, strict=True))
        found = cached(self._path, inputs, lambda new: (row.tobytes() for row in self.encode(new)))
        joined = bytearray().join(found[key] for key in keys)
        return np.frombuffer(joined, np.float32).reshape(len(texts), -1)

    def chunks(self, texts: Sequence[str], report: Callable[[int], None]) -> Iterator[Vectors]:
        """Yield the vectors in chunks, telling `report` how many texts are done.

        Each chunk is cached as it is made, so work that is interrupted resumes.
        """
        for first in range(0, len(texts), _CHUNK):
            report(first)
            yield self.embed(texts[first : first + _CHUNK])
        report(len(texts))


def has_token_vectors(encoder: Any) -> bool:
    """Tell whether an encoder has a table of token vectors and a fast tokenizer."""
    tokenizer = getattr(encoder, "tokenizer", None)
    return hasattr(encoder[0], "auto_model") and hasattr(tokenizer, "backend_tokenizer")


class TokenVectors:
    """Approximates a sentence encoder by the mean of its token vectors, weighted by rarity.

    It keeps `texts` as token counts, which take a tenth of the memory that vectors would.
    """

    def __init__(self, encoder: Any, texts: Sequence[str]) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_str(encoder.tokenizer.backend_tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        table = encoder[0].auto_model.get_input_embeddings().weight.detach().float().cpu().numpy()
        self._vocabulary = len(table)
        self._blocks = [
            self._counts(texts[first : first + _BLOCK]) for first in range(0, len(texts), _BLOCK)
        ]
        holding = sum(np.bincount(block.indices, minlength=len(table)) for block in self._blocks)
        rarity = np.log((len(texts) + 1) / (holding + 1)) + 1e-3
        self._table: Vectors = (table * rarity[:, None]).astype(np.float32)
        self._norms = np.concatenate([_norms(block @ self._table) for block in self._blocks])

    def _counts(self, texts: Sequence[str]) -> Any:
        # No token spans a space, so each distinct word is tokenized only once.
        places: dict[str, int] = {}
        split = [[places.setdefault(word, len(places)) for word in text.split()] for text in texts]
        spaced = [f" {word}" for word in places]
        encoded = self._tokenizer.encode_batch_fast(spaced, add_special_tokens=False)
        tokens = _tallied([encoding.ids for encoding in encoded], self._vocabulary)
        return _tallied(split, len(places)) @ tokens

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector for each text."""
        sums = self._counts(texts) @ self._table
        vectors: Vectors = sums / _norms(sums)[:, None]
        return vectors

    def cosines(self, query: str) -> Vectors:
        """Return the cosine of a query with each of the stored texts."""
        by_token = self._table @ self.embed([query])[0]
        cosines: Vectors = np.concatenate([b @ by_token for b in self._blocks]) / self._norms
        return cosines


def _tallied(rows: Sequence[Sequence[int]], width: int) -> Any:
    """A sparse matrix of how often each row has each number."""
    from scipy.sparse import csr_array

    starts, columns = (
        np.cumsum([0, *map(len, rows)]),
        np.fromiter(chain.from_iterable(rows), np.int32),
    )
    ones = np.ones(len(columns), np.float32)
    return csr_array((ones, columns, starts.astype(np.int32)), shape=(len(rows), width))


def _norms(vectors: Vectors) -> Vectors:
    norms: Vectors = np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-9)
    return norms
