"""Builds, saves and loads the readers' networks, and turns their logits into answers."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from coherence.backends import hub
from coherence.backends.models import Pretrained, folder_hashes, load_pretrained
from coherence.features.interview.records import AnswerRequest, SystemAnswer
from coherence.features.interview.settings import QaSettings
from coherence.features.interview.systems.ranking import best_on_average, best_spans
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


def save_heads(network: networks.ReaderNetwork, folder: Path) -> None:
    """Write the configuration, and the weights that are not the encoder's, to a folder."""
    network.config.save(folder)
    save_file({k: v.cpu().clone() for k, v in _own_weights(network).items()}, folder / _WEIGHTS)


def load_heads(network: networks.ReaderNetwork, name: str, *, all_of_them: bool = True) -> None:
    """Read the weights that are not the encoder's, or those that another reader has alike."""
    path, own = (hub.local_folder(name) or Path(name)) / _WEIGHTS, _own_weights(network)
    try:
        saved = load_file(path)
        alike = [key for key in own if key in saved and saved[key].shape == own[key].shape]
        network.load_state_dict({k: saved[k] for k in (own if all_of_them else alike)}, False)
    except (OSError, KeyError, RuntimeError, SafetensorError):
        raise InputError(f"{path} is missing or damaged. Restore it, or train again.") from None


def load_network(name: str, config: ReaderConfig, precision: str) -> networks.ReaderNetwork:
    """Load a saved network, which is shared until its folder's files change."""
    return _load_shared(name, config, precision, *folder_hashes(name))


@lru_cache(maxsize=2)
def _load_shared(
    name: str, config: ReaderConfig, precision: str, *_hashes: str
) -> networks.ReaderNetwork:
    network = new_network(load_pretrained(name, "AutoModel", precision), config)
    load_heads(network, name)
    return network


class Reader:
    """The answerer that picks the best answer from a network's logits."""

    def __init__(self, network: networks.ReaderNetwork, settings: QaSettings) -> None:
        self.network, self._settings = network, settings

    def __call__(self, requests: Sequence[AnswerRequest]) -> list[SystemAnswer]:
        tokenize = self.network.encoding.passage
        readable = [each for each in requests if tokenize(each.passage).first_tokens]
        pairs = zip(readable, self.network.logits(readable), strict=True)
        replies = {request: self._reply(request, logits) for request, logits in pairs}
        return [replies.get(each) or SystemAnswer(text=each.abstention) for each in requests]

    def ranked(self, request: AnswerRequest, most: int) -> list[tuple[str, float]]:
        """Its answer, then the likeliest. A span's probability is its own times any span's."""
        if not self.network.encoding.passage(request.passage).first_tokens:
            return [(request.abstention, 1.0)]
        (logits,) = self.network.logits([request])
        shares = torch.tensor(self._kind_scores(logits)).softmax(0).tolist()
        kinds = dict(zip(networks.KINDS, shares, strict=True))
        chances, starts, ends = self._spans(request, logits)
        first = best_on_average(request.passage, chances, starts, ends)
        found = best_spans(request.passage, chances * kinds.pop("span"), starts, ends, most, first)
        found += [(request.abstention, kinds.pop("unknown")), *kinds.items()]
        given = self._reply(request, logits).text
        return sorted(found, key=lambda answer: (answer[0] != given, -answer[1]))[:most]

    def _kind_scores(self, logits: networks.ReaderLogits) -> list[float]:
        scores: list[float] = logits.kind.tolist()
        margin = self.network.config.abstain_margin + self._settings.abstain_margin
        if self.network.config.weigh_spans:
            margin += float(logits.start.logsumexp(0) + logits.end.logsumexp(0))
        scores[networks.KINDS.index("unknown")] -= margin
        return scores

    def _reply(self, request: AnswerRequest, logits: networks.ReaderLogits) -> SystemAnswer:
        scores = self._kind_scores(logits)
        kind = networks.KINDS[scores.index(max(scores))]
        if kind == "span":
            chances, starts, ends = self._spans(request, logits)
            best = best_on_average(request.passage, chances, starts, ends)
            start, end = int(starts[best]), int(ends[best])
            reply = SystemAnswer(text=request.passage[start:end], start=start, end=end)
        else:
            reply = SystemAnswer(text=request.abstention if kind == "unknown" else kind)
        if logits.yesno is None or logits.followup is None:
            return reply
        yesno = networks.YESNO[int(logits.yesno.argmax())]
        followup = networks.FOLLOWUP[int(logits.followup.argmax())]
        return reply.model_copy(update={"yesno": yesno, "followup": followup})

    def _spans(
        self, request: AnswerRequest, logits: networks.ReaderLogits
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Every possible span: its probability, and its start and end in characters."""
        passage = self.network.encoding.passage(request.passage)
        longest, words = self._settings.answer_tokens, len(passage.first_tokens)
        offsets, edges = torch.tensor(passage.first_tokens), torch.tensor(passage.word_spans)
        firsts = torch.arange(words).repeat_interleave(min(longest, words))
        lasts = firsts + torch.arange(min(longest, words)).repeat(words)
        firsts, lasts = firsts[lasts < words], lasts[lasts < words]
        short = offsets[lasts] - offsets[firsts] < longest
        firsts, lasts = firsts[short], lasts[short]
        scores = logits.start.cpu()[firsts] + logits.end.cpu()[lasts]
        return scores.float().softmax(0), edges[firsts, 0], edges[lasts, 1]
