"""Retrieval by shared words, which needs no model."""

from collections.abc import Sequence

from coherence.features.curation.retrieval.hits import Hit, best_rows
from coherence.features.curation.words import content_words, words


class Bm25:
    def __init__(self, texts: Sequence[str]) -> None:
        import bm25s

        self._texts = texts
        self._index = bm25s.BM25()
        self._index.index([words(text) for text in texts], show_progress=False)

    def search(self, queries: Sequence[str], depth: int) -> list[list[Hit]]:
        return [self._search(query, depth) for query in queries]

    def _search(self, query: str, depth: int) -> list[Hit]:
        known = [word for word in words(query) if word in self._index.vocab_dict]
        if not known:
            return []
        scores = self._index.get_scores(known)
        return [Hit(self._texts[r], "bm25", float(scores[r])) for r in best_rows(scores, depth)]


def _terms(text: str) -> list[str]:
    # A reply such as 'So do I' has no content words, and would otherwise resemble nothing.
    return content_words(text) or words(text)


class ContentWords:
    """Cosines between vectors of content words, each weighted by its rarity."""

    def __init__(self, texts: Sequence[str]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._texts = texts
        self._vectoriser = TfidfVectorizer(analyzer=_terms, sublinear_tf=True)
        self._by_word = self._vectoriser.fit_transform(texts).T.tocsr()

    def search(self, queries: Sequence[str], depth: int) -> list[list[Hit]]:
        found = []
        for vector in self._vectoriser.transform(queries):
            scores = (vector @ self._by_word).toarray()[0]
            rows = best_rows(scores, depth)
            found.append([Hit(self._texts[r], "content-words", float(scores[r])) for r in rows])
        return found
