"""Searches by GOLD and by the context, and offers the best of what both searches find."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from coherence.backends.embeddings import ENGLISH_MODEL, Embedder, Vectors
from coherence.features.curation.guidance.model import Asked, fits, outside_a_job
from coherence.features.curation.guidance.ordering import (
    PRIOR,
    Offer,
    Weights,
    appeal,
    length_cost,
    length_gap,
    order,
)
from coherence.features.curation.retrieval.candidates import (
    DEEPEST,
    Retrieved,
    context_query,
    eligible_hits,
    origin_by_context,
)
from coherence.features.curation.retrieval.repository import Repository
from coherence.features.curation.retrieval.retrievers import Hit, Retriever
from coherence.features.curation.text import normalise
from coherence.judges.judge import Judge
from coherence.judges.loading import is_cheap, load_judge
from coherence.judges.reply_fit import NAME as REPLY_FIT
from coherence.records.curation import Mining, QuestionState, Suggestion
from coherence.records.errors import InputError
from coherence.records.items import Turn
from coherence.store.workspace import Workspace

# For each candidate that is wanted, how many each search finds, how many of those are embedded,
# and how many in all the model then reads.
_FOUND, _EMBEDDED, _READ = 10, 3, 3
_FEWEST = 10
_RANKS_PER_LENGTH_GAP = 60


def _likeness(
    embedder: Embedder, context: Sequence[Turn], gold: str, vectors: Vectors
) -> list[list[float]]:
    """Each vector's cosines with GOLD and with the context."""
    cosines: list[list[float]] = (
        vectors @ embedder.embed([gold, context_query(context)]).T
    ).tolist()
    return cosines


def order_pool(
    workspace: Workspace,
    context: Sequence[Turn],
    gold: str,
    pool: Sequence[str],
    judge: str = REPLY_FIT,
) -> list[Offer]:
    """Return a pool of replies as a new guided set would order it. Nothing is stored."""
    workspace.actor.require("start models")
    if not context or not pool:
        raise InputError("Give at least one turn of context, and at least one reply to order.")
    texts = list(dict.fromkeys(pool))
    with outside_a_job(workspace):
        (scores,) = fits(load_judge(judge), [Asked(tuple(context), gold, texts)])
    embedder = Embedder(ENGLISH_MODEL, workspace.cache("embeddings"))
    cosines = _likeness(embedder, context, gold, embedder.embed(texts))
    return order(
        context, gold, [_offer(*each) for each in zip(texts, scores, cosines, strict=True)]
    )


def _offer(text: str, fit: float, cosines: Sequence[float]) -> Offer:
    like_gold, like_context = cosines
    said = Suggestion(wrong=1 - fit, fit=fit, like_gold=like_gold, like_context=like_context)
    return Offer(text, said)


Pool = Mapping[str, tuple[Hit, Sequence[float]]]
"""By normalised text, a hit and its cosines with GOLD and with the context."""


@dataclass(frozen=True)
class Guide:
    """Finds a guided set's candidates."""

    model: Judge
    repository: Repository
    retriever: Retriever
    mining: Mining
    needed: int
    """How many false candidates a question needs."""
    weights: Weights = PRIOR

    def __call__(self, questions: Sequence[QuestionState]) -> list[Retrieved]:
        """Find `k` new candidates for each question, the best first."""
        pools = [self._pool(question) for question in questions]
        asked = [
            Asked(q.stem.context, q.gold, list(p)) for q, p in zip(questions, pools, strict=True)
        ]
        scores = fits(self.model, asked)
        return [self._best(*each) for each in zip(questions, pools, scores, strict=True)]

    def _best(self, question: QuestionState, pool: Pool, scores: Sequence[float]) -> Retrieved:
        offers = [_offer(text, fit, pool[text][1]) for text, fit in zip(pool, scores, strict=True)]
        kept = [r.text for r in question.current if r.outcome == "wrong" and not r.is_gold]
        context, gold = question.stem.context, question.gold
        best = order(context, gold, offers, self.weights, self.needed, kept)[: self.mining.k]
        return Retrieved(question, [pool[text][0]._replace(suggestion=said) for text, said in best])

    def _pool(self, question: QuestionState) -> Pool:
        """Search wider while too many hits are rejected."""
        size = max(self.mining.k, _FEWEST)
        most = _READ * size if is_cheap(self.mining.judge) else self.mining.k
        width = size + len(question.replies) // 2
        while True:
            queries = [question.gold, context_query(question.stem.context)]
            found = list(map(list, self.retriever.search(queries, _FOUND * width)))
            pool = self._promising(question, found, _EMBEDDED * width, most)
            seen_all = max(map(len, found)) <= _EMBEDDED * width
            if len(pool) >= self.mining.k or seen_all or _EMBEDDED * width >= DEEPEST:
                return pool
            width *= 4

    def _promising(
        self, question: QuestionState, found: Sequence[Sequence[Hit]], each: int, most: int
    ) -> Pool:
        gold = question.gold
        cost = length_cost(question.stem.context, gold, self.needed)
        by_gold, by_context = (_of_like_length(hits, gold, cost)[:each] for hits in found)
        origins: dict[str, list[str]] = {hit.text: [hit.origin] for hit in by_gold}
        for hit in by_context:
            origins.setdefault(hit.text, []).append(origin_by_context(hit.origin))
        if not origins:
            return {}
        vectors = self.repository.vectors(list(origins))
        likeness = _likeness(self.repository.embedder, question.stem.context, gold, vectors)
        cosines = dict(zip(origins, likeness, strict=True))
        # The two searches take turns, so that the model has both kinds to choose from.
        lists = (
            sorted((hit.text for hit in hits), key=lambda t: cost(t) - appeal(t, gold, *cosines[t]))
            for hits in (by_context, by_gold)
        )
        texts = dict.fromkeys(text for pair in zip_longest(*lists) for text in pair if text)
        offered = (Hit(text, " + ".join(origins[text]), cosines[text][0]) for text in texts)
        shown = {normalise(text, self.mining): cosines[text] for text in reversed(texts)}
        admitted = eligible_hits(offered, question, self.mining, most)
        return {hit.text: (hit, shown[hit.text]) for hit in admitted}


def _of_like_length(hits: Sequence[Hit], gold: str, cost: Callable[[str], float]) -> list[Hit]:
    """Move up the hits that are about as long as GOLD, and on the side of it that is wanted."""
    places = {
        hit: rank + _RANKS_PER_LENGTH_GAP * (length_gap(hit.text, gold) + 2 * cost(hit.text))
        for rank, hit in enumerate(hits)
    }
    return sorted(hits, key=places.__getitem__)
