"""`reply-fit`: the probability that a reply suits its context. Importing it loads no torch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from coherence.backends import hub
from coherence.judges.judge import JudgeScore, ReplyInContext
from coherence.records.resources import MODELS

if TYPE_CHECKING:
    from coherence.judges.reply_fit.network import ReplyFitNetwork

NAME = "reply-fit"
ENCODER = "sentence-transformers/all-MiniLM-L12-v2"
"""The model under the shipped adapter."""
HEAD_FILE = "reply-fit.safetensors"
CONTEXT_TURNS = 4
"""How many of a context's last turns are read."""

_TEXTS_PER_PASS = 2000


def is_reply_fit(folder: str | Path) -> bool:
    """Say whether a folder holds a model that the recipe `reply-fit` made."""
    return (Path(folder).expanduser() / HEAD_FILE).is_file()


@dataclass(frozen=True)
class ReplyFit:
    """A judge that needs no references. It encodes each distinct text once, so that scoring many
    replies in many contexts costs little more than reading them."""

    network: "ReplyFitNetwork"
    provenance: Mapping[str, str] = field(default_factory=dict)
    scale: tuple[float, float] = (0.0, 1.0)
    needs_references: bool = False

    @classmethod
    def load(cls, folder: str | Path = MODELS / NAME) -> Self:
        """Load the shipped model, or one that the recipe `reply-fit` made."""
        from coherence.judges.reply_fit.network import ReplyFitNetwork

        folder = Path(folder).expanduser()
        network = ReplyFitNetwork.load(folder)
        revision = hub.files_revision(*sorted(folder.glob("*.safetensors")))
        return cls(network, network.pretrained.provenance | {"revision": revision})

    def score(self, replies: Sequence[ReplyInContext]) -> list[JudgeScore]:
        """Return each reply's probability of suiting its context, from even odds."""
        pairs = [
            (tuple(turn.text for turn in each.context[-CONTEXT_TURNS:]), each.reply)
            for each in replies
        ]
        found: dict[tuple[tuple[str, ...], str], float] = {}
        for part in _parts(pairs):
            keys = [(context, reply) for context, offered in part.items() for reply in offered]
            found.update(zip(keys, self.network.probabilities(part), strict=True))
        return [JudgeScore(score=found[pair]) for pair in pairs]


def _parts(
    pairs: Sequence[tuple[tuple[str, ...], str]],
) -> Iterator[dict[tuple[str, ...], list[str]]]:
    """Group the replies by context, in parts whose texts fit in memory together."""
    part: dict[tuple[str, ...], list[str]] = {}
    texts: set[str] = set()
    for context, reply in sorted(set(pairs)):
        if len(texts) >= _TEXTS_PER_PASS:
            yield part
            part, texts = {}, set()
        part.setdefault(context, []).append(reply)
        texts.update(context, [reply])
    if part:
        yield part
