"""Builds, saves and loads the readers' networks, and turns their logits into answers."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from coherence.backends import hub
from coherence.backends.models import Pretrained, load_unshared
from coherence.features.interview.records import AnswerRequest, SystemAnswer
from coherence.features.interview.settings import QaSettings
from coherence.features.interview.systems.ranking import best_spans
from coherence.features.interview.systems.readers import networks
from coherence.features.interview.systems.readers.config import Architecture, ReaderConfig
from coherence.features.interview.systems.readers.graphflow import GraphFlow
from coherence.records.errors import InputError

_NETWORKS: dict[Architecture, type[networks.ReaderNetwork]] = {
    "bert": networks.Bert,
    "graphflow": GraphFlow,
    "ham": networks.Ham,
    "excord": networks.Excord,
}
_WEIGHTS = "reader.safetensors"


def new_network(pretrained: Pretrained, config: ReaderConfig) -> networks.ReaderNetwork:
    """Build an untrained network on a pretrained encoder."""
    return _NETWORKS[config.architecture](pretrained, config).to(pretrained.model.device).eval()


def _own_weights(network: networks.ReaderNetwork) -> dict[str, Tensor]:
    return {k: v for k, v in network.state_dict().items() if not k.startswith("encoder.")}


def save_network(network: networks.ReaderNetwork, folder: Path) -> None:
    """Write the encoder, tokenizer, configuration and remaining weights to a folder."""
    network.encoder.save_pretrained(folder)
    network.encoding.pretrained.tokenizer.save_pretrained(folder)
    network.config.save(folder)
    save_file({k: v.cpu().clone() for k, v in _own_weights(network).items()}, folder / _WEIGHTS)


def load_network(name: str, config: ReaderConfig) -> networks.ReaderNetwork:
    """Load a saved network, which is shared until its folder's files change."""
    return _load_shared(name, config, hub.revision(name))


@lru_cache(maxsize=2)
def _load_shared(name: str, config: ReaderConfig, _revision: str) -> networks.ReaderNetwork:
    network = new_network(load_unshared(name, "AutoModel"), config)
    path = (hub.local_folder(name) or Path(name)) / _WEIGHTS
    try:
        weights = load_file(path)
        network.load_state_dict(
            network.state_dict() | {key: weights[key] for key in _own_weights(network)}
        )
    except (OSError, KeyError, RuntimeError, SafetensorError):
        raise InputError(f"{path} is missing or damaged. Restore it, or train again.") from None
    return network


class Reader:
    """The answerer that picks the best answer from a network's logits."""

    def __init__(self, network: networks.ReaderNetwork, settings: QaSettings) -> None:
        self.network, self._settings = network, settings

    def __call__(self, requests: Sequence[AnswerRequest]) -> list[SystemAnswer]:
        tokenize = self.network.encoding.passage
        readable = [each for each in requests if tokenize(each.passage).first_tokens]
        with torch.inference_mode():
            pairs = zip(readable, self.network(readable), strict=True)
            replies = {request: self._reply(request, logits) for request, logits in pairs}
        return [replies.get(each) or SystemAnswer(text=each.abstention) for each in requests]

    def ranked(self, request: AnswerRequest, most: int) -> list[tuple[str, float]]:
        """The likeliest answers. A span's probability is its own times that of any span."""
        if not self.network.encoding.passage(request.passage).first_tokens:
            return [(request.abstention, 1.0)]
        with torch.inference_mode():
            (logits,) = self.network([request])
            shares = torch.tensor(self._kind_scores(logits)).softmax(0).tolist()
            kinds = dict(zip(networks.KINDS, shares, strict=True))
            scores, starts, ends = self._spans(request, logits)
            found = best_spans(
                request.passage, scores.softmax(0) * kinds.pop("span"), starts, ends, most
            )
        found += [(request.abstention, kinds.pop("unknown")), *kinds.items()]
        return sorted(found, key=lambda answer: -answer[1])[:most]

    def _kind_scores(self, logits: networks.ReaderLogits) -> list[float]:
        scores: list[float] = logits.kind.tolist()
        scores[networks.KINDS.index("unknown")] -= self._settings.abstain_margin
        return scores

    def _reply(self, request: AnswerRequest, logits: networks.ReaderLogits) -> SystemAnswer:
        scores = self._kind_scores(logits)
        kind = networks.KINDS[scores.index(max(scores))]
        if kind == "span":
            reply = self._span(request, logits)
        else:
            reply = SystemAnswer(text=request.abstention if kind == "unknown" else kind)
        if logits.yesno is None or logits.followup is None:
            return reply
        yesno = networks.YESNO[int(logits.yesno.argmax())]
        followup = networks.FOLLOWUP[int(logits.followup.argmax())]
        return reply.model_copy(update={"yesno": yesno, "followup": followup})

    def _span(self, request: AnswerRequest, logits: networks.ReaderLogits) -> SystemAnswer:
        scores, starts, ends = self._spans(request, logits)
        start, end = int(starts[best := scores.argmax()]), int(ends[best])
        return SystemAnswer(text=request.passage[start:end], start=start, end=end)

    def _spans(
        self, request: AnswerRequest, logits: networks.ReaderLogits
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Every span that may be an answer: its score, and its start and end in characters."""
        passage = self.network.encoding.passage(request.passage)
        longest, words = self._settings.answer_tokens, len(passage.first_tokens)
        offsets, edges = torch.tensor(passage.first_tokens), torch.tensor(passage.word_spans)
        firsts = torch.arange(words).repeat_interleave(min(longest, words))
        lasts = firsts + torch.arange(min(longest, words)).repeat(words)
        firsts, lasts = firsts[lasts < words], lasts[lasts < words]
        short = offsets[lasts] - offsets[firsts] < longest
        firsts, lasts = firsts[short], lasts[short]
        scores = logits.start.cpu()[firsts] + logits.end.cpu()[lasts]
        return scores.float(), edges[firsts, 0], edges[lasts, 1]
