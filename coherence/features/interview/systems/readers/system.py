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

    def _reply(self, request: AnswerRequest, logits: networks.ReaderLogits) -> SystemAnswer:
        scores = logits.kind.tolist()
        scores[networks.KINDS.index("unknown")] -= self._settings.abstain_margin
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
        passage = self.network.encoding.passage(request.passage)
        longest, words = self._settings.answer_tokens, len(passage.first_tokens)
        offsets = torch.tensor(passage.first_tokens)
        # A row for each first word, and a column for each length.
        lasts = torch.arange(words)[:, None] + torch.arange(min(longest, words))
        lasts = lasts.clamp(max=words - 1)
        scores = logits.start.cpu()[:, None] + logits.end.cpu()[lasts]
        scores = scores.masked_fill(offsets[lasts] - offsets[:, None] >= longest, -torch.inf)
        first, length = divmod(int(scores.argmax()), scores.shape[1])
        start, end = passage.word_spans[first][0], passage.word_spans[int(lasts[first, length])][1]
        return SystemAnswer(text=request.passage[start:end], start=start, end=end)
