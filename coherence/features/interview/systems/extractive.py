"""Answers with an extractive model, which picks a span of the passage or abstains."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from coherence.backends.models import Pretrained
from coherence.features.interview.records import AnswerRequest, SystemAnswer
from coherence.features.interview.settings import QaSettings
from coherence.features.interview.systems.basic import remembered
from coherence.features.interview.systems.ranking import best_spans
from coherence.records.errors import InputError

_WINDOWS_ON_GPU = 16
_LONGEST_QUERY = 96
_CACHE_SIZE = 4096


@dataclass(frozen=True)
class _PassageWindow:
    request: int
    """The index of the request that the window belongs to."""
    inputs: dict[str, list[int]]
    first: int
    """Where the passage's tokens begin."""
    offsets: list[tuple[int, int]]
    """The characters of each passage token."""


@dataclass(frozen=True)
class _SpanPrediction:
    score: float
    start: int
    end: int
    no_answer: float


# A control interviewer, or another protocol, asks much that a model has just been asked.
_recent: WeakKeyDictionary[Any, LRUCache[object, list[_SpanPrediction]]] = WeakKeyDictionary()


class ExtractiveAnswerer:
    """Runs a Hugging Face question-answering model over overlapping windows of the passage."""

    def __init__(self, pretrained: Pretrained, settings: QaSettings) -> None:
        self._model, self._tokenizer = pretrained.model, pretrained.tokenizer
        self._settings = settings
        self._length = min(settings.window, pretrained.max_tokens)
        # One window already keeps a processor busy, so there a batch would only add padding.
        self._batch_size = 1 if self._model.device.type == "cpu" else _WINDOWS_ON_GPU

    def __call__(self, requests: Sequence[AnswerRequest]) -> list[SystemAnswer]:
        cache = _recent.setdefault(self._model, LRUCache(_CACHE_SIZE))
        shape = (self._length, self._settings.answer_tokens)
        keys = [(shape, self._query(request), request.passage) for request in requests]
        found = remembered(cache, keys, requests, self._predict)
        return [self._reply(*pair) for pair in zip(requests, found, strict=True)]

    def ranked(self, request: AnswerRequest, most: int) -> list[tuple[str, float]]:
        """The likeliest answers, by a softmax over every window's spans and abstaining."""
        import torch

        scores, starts, ends, no_answers = [], [], [], []
        for window in self._windows(0, request):
            ((spans, no_answer),) = self._scores([window])
            offsets, allowed = torch.tensor(window.offsets), spans.isfinite()
            firsts, lasts = allowed.nonzero().T
            scores.append(spans[allowed])
            starts.append(offsets[firsts, 0])
            ends.append(offsets[lasts, 1])
            no_answers.append(no_answer)
        if not scores:
            return [(request.abstention, 1.0)]
        declining = torch.tensor([min(no_answers) - self._settings.abstain_margin])
        shares = torch.cat([declining, *scores]).softmax(0)
        found = best_spans(request.passage, shares[1:], torch.cat(starts), torch.cat(ends), most)
        found.append((request.abstention, float(shares[0])))
        return sorted(found, key=lambda answer: -answer[1])[:most]

    def _predict(self, requests: Sequence[AnswerRequest]) -> list[list[_SpanPrediction]]:
        windows = [window for k, each in enumerate(requests) for window in self._windows(k, each)]
        windows.sort(key=lambda window: len(window.inputs["input_ids"]))
        predictions: list[list[_SpanPrediction]] = [[] for _ in requests]
        for first in range(0, len(windows), self._batch_size):
            batch = windows[first : first + self._batch_size]
            for window, (spans, no_answer) in zip(batch, self._scores(batch), strict=True):
                start, end = divmod(int(spans.argmax()), len(spans))
                edges = window.offsets[start][0], window.offsets[end][1]
                best = _SpanPrediction(float(spans[start, end]), *edges, no_answer)
                predictions[window.request].append(best)
        return predictions

    def _query(self, request: AnswerRequest) -> str:
        """The whole question, after as much recent history as is asked for and fits."""
        turns = self._settings.history_turns if self._settings.prepend_history else 0
        earlier = [
            text for pair in request.recent(turns) for text in pair if text != request.abstention
        ]
        query = " ".join([*earlier, request.question])
        room = min(_LONGEST_QUERY, self._length // 3)
        encoded = self._tokenizer(query, add_special_tokens=False, return_offsets_mapping=True)
        offsets = encoded["offset_mapping"]
        if len(offsets) <= room:
            return query
        return query[min(offsets[-room][0], len(query) - len(request.question)) :]

    def _windows(self, number: int, request: AnswerRequest) -> list[_PassageWindow]:
        """Encode the pair once, then slide over its passage part, keeping what surrounds it."""
        encoded = self._tokenizer(
            self._query(request),
            request.passage,
            return_offsets_mapping=True,
            split_special_tokens=True,
        )
        inside = [k for k, part in enumerate(encoded.sequence_ids()) if part == 1]
        if not inside:
            return []
        first, stop = inside[0], inside[-1] + 1
        room = self._length - (len(encoded["input_ids"]) - len(inside))
        if room < self._length // 4:
            raise InputError(
                f"A question leaves the passage no room in a window of {self._length:,} tokens. "
                "Nothing was cut: shorten the question, or raise the setting window."
            )
        overlap = min(max(room // 4, self._settings.answer_tokens), room // 2)
        names = [name for name in self._tokenizer.model_input_names if name in encoded]
        windows = []
        for start in range(first, max(stop - overlap, first + 1), room - overlap):
            part = slice(start, min(start + room, stop))
            inputs = {n: encoded[n][:first] + encoded[n][part] + encoded[n][stop:] for n in names}
            windows.append(_PassageWindow(number, inputs, first, encoded["offset_mapping"][part]))
        return windows

    def _scores(self, windows: Sequence[_PassageWindow]) -> list[tuple[Any, float]]:
        """For each window, its spans' scores by first and last token, and that of no answer."""
        import torch

        inputs = self._tokenizer.pad(
            [window.inputs for window in windows], padding_side="right", return_tensors="pt"
        )
        with torch.inference_mode():
            output = self._model(**inputs.to(self._model.device))
        starts, ends = output.start_logits.float().cpu(), output.end_logits.float().cpu()
        return [self._span_scores(*each) for each in zip(windows, starts, ends, strict=True)]

    def _span_scores(self, window: _PassageWindow, starts: Any, ends: Any) -> tuple[Any, float]:
        import torch

        size = len(window.offsets)
        part = slice(window.first, window.first + size)
        allowed = torch.ones(size, size, dtype=torch.bool).triu()
        allowed = allowed.tril(self._settings.answer_tokens - 1)
        scores = (starts[part, None] + ends[None, part]).masked_fill(~allowed, -torch.inf)
        ids, marker = window.inputs["input_ids"], self._tokenizer.cls_token_id
        nothing = ids.index(marker) if marker in ids else 0
        return scores, float(starts[nothing] + ends[nothing])

    def _reply(self, request: AnswerRequest, predictions: list[_SpanPrediction]) -> SystemAnswer:
        if predictions:
            best = max(predictions, key=lambda prediction: (prediction.score, -prediction.start))
            # A window without the answer rightly finds none, so the most doubtful one decides.
            no_answer = min(prediction.no_answer for prediction in predictions)
            span = request.passage[best.start : best.end]
            if (text := span.strip()) and no_answer - best.score <= self._settings.abstain_margin:
                start = best.start + span.index(text)
                return SystemAnswer(text=text, start=start, end=start + len(text))
        return SystemAnswer(text=request.abstention)
