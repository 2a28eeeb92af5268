import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU

from coherence.analysis.intervals import estimates
from coherence.analysis.overlap import OVERLAP_METRICS, reply_stats

WORDS = st.sampled_from(["the", "The", "cat", "sat", "down.", "no", "it's"])
REPLIES = st.lists(WORDS, max_size=6).map(" ".join)
REFERENCES = st.lists(WORDS, min_size=1, max_size=6).map(" ".join)


def scores(*pairs):
    stats = [reply_stats(reply, references) for reply, references in pairs]
    found = estimates(OVERLAP_METRICS, stats, ["one"] * len(stats))
    return {name: figure.value for name, figure in found.items()}


@given(st.lists(st.tuples(REPLIES, REFERENCES, REFERENCES), min_size=1, max_size=4))
def test_bleu_is_sacrebleus_corpus_score(rows):
    replies, *references = map(list, zip(*rows, strict=True))
    ours = scores(*((reply, others) for reply, *others in rows))
    for order in (1, 2):
        theirs = BLEU(lowercase=True, max_ngram_order=order).corpus_score(replies, references)
        assert ours[f"bleu{order}"] == pytest.approx(theirs.score / 100)


def test_the_closest_of_several_references_counts():
    found = scores(("the cat sat down", ["no idea", "The cat sat down"]))
    assert found == pytest.approx({"bleu1": 1, "bleu2": 1, "rouge_l": 1, "meteor": 1 - 0.5 / 4**3})


def test_rouge_l_is_the_f1_of_the_longest_common_subsequence():
    assert scores(("a b c d", ["a x c"]))["rouge_l"] == pytest.approx(2 * 2 / (4 + 3))


def test_meteor_matches_stems_where_bleu_does_not():
    found = scores(("cats running", ["cat runs"]))
    assert found["meteor"] > 0.9
    assert found["bleu1"] == 0


def test_an_empty_reply_scores_0():
    assert set(scores(("", ["Hello there."])).values()) == {0}


def test_a_reply_without_references_is_left_out():
    assert set(scores(("Hello.", []), ("Hello.", [" "])).values()) == {None}
    assert scores(("a b", ["a c"]), ("d", [])) == scores(("a b", ["a c"]))


@pytest.mark.parametrize(
    ("reply", "reference", "nltks"),
    [
        ("That is a big car.", "That is a large auto.", 0.8066667),
        ("The kids were glad to start.", "The children were happy to get going.", 0.4708861),
    ],
)
def test_meteor_matches_synonyms_as_nltk_does_with_its_own_download(reply, reference, nltks):
    assert reply_stats(reply, [reference])["meteor"] == pytest.approx(nltks)
