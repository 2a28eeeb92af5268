import gzip
import re
from itertools import combinations

import numpy as np
import pytest

from coherence import formats
from coherence.backends import quick_encoder, vectors
from coherence.backends.embeddings import ENGLISH_MODEL, Embedder, load_encoder
from coherence.features.curation import editing, text
from coherence.features.curation.mining import create_set, plan_set, retrieve_missing
from coherence.features.curation.questions import cut_questions
from coherence.features.curation.retrieval import repository as repositories
from coherence.features.curation.text import is_near_copy, normalise
from coherence.records.curation import Mining
from coherence.records.datasets import Source
from coherence.records.errors import InputError
from tests.sample import MARKUP, add_demo_dialogues, dialogue, judge, make_set, sheet_at

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("untidy", "tidy"),
    [
        ("I ’ ll take it , thanks .", "I'll take it, thanks."),
        ("no , i do n't . it 's $ 5 ( roughly ) !", "No, I don't. It's $5 (roughly)!"),
        ("That is fine.See you then 。", "That is fine. See you then."),
        ('He said " never " , twice .', 'He said "never", twice.'),
        (
            "ask Mr. van Dyk , or see support.Example.com .",
            "Ask Mr. van Dyk, or see support.Example.com.",
        ),
        ("ORD-5521 UK DHL .", "ORD-5521 UK DHL."),
        ("iPhones ship at 9 a.m. on example.com", "iPhones ship at 9 a.m. on example.com"),
        *((text, text) for text in MARKUP),
    ],
)
def test_tokenised_text_is_mended(untidy, tidy):
    assert normalise(untidy, Mining()) == normalise(tidy, Mining()) == tidy


ORDINARY = [
    "See support.Example.com for the form.",
    "Mr. van Dyk will call you.",
    "ORD-5521 UK DHL",
    "ok, i’ll wait “a while”",
    "Ça va ? Très bien !",
    "Run ls . and then read System.Console first.",
]


@pytest.mark.parametrize("others", [(), ("it is late , is n't it ?", "Yes , it is .")])
def test_ordinary_text_is_mined_as_it_was_written(workspace, others):
    # Beside a tokenised source, a text that looks tokenised itself is taken for such.
    texts = ORDINARY[:4] if others else ORDINARY
    talks = [dialogue(str(k), "Hello.", "Hi.", "Well, now.", text) for k, text in enumerate(texts)]
    sources = [workspace.datasets.add("talks", "dialogues", talks, Source())]
    if others:
        sources += [
            workspace.datasets.add("loose", "dialogues", [dialogue("o", *others)], Source())
        ]
    curated = create_set(
        workspace, plan_set(workspace, "set", sources[0], sources, {"method": "bm25"})
    )
    questions = list(workspace.sets.questions(curated.id))
    assert [question.gold for question in questions] == texts
    mended = ["It is late, isn't it?", "Yes, it is."]
    for question in questions:
        editing.add_candidate(
            workspace, curated, question.position, "FAQ ON DHL", "written", "model"
        )
        offered = {reply.text for reply in sheet_at(workspace, curated, question.position).current}
        assert {"FAQ ON DHL"} < offered <= {*texts, *mended, "FAQ ON DHL"}


@pytest.mark.parametrize("source", ["dailydialog/test.zip", "mutual/mutual_dev.zip"])
def test_a_public_tokenised_source_keeps_no_sign_that_ordinary_text_lacks(shared, source):
    items = formats.read(shared / "data" / source).items
    theirs = [t.text for item in items for t in getattr(item, "turns", None) or item.context]
    ours = [
        t.text
        for d in formats.read(shared / "data/dialogsum/dialogsum.dev.jsonl").items
        for t in d.turns
    ]
    mining = text.resolve_case_and_spacing(Mining(), [ours, theirs])
    for sign in (r" [.,?!](\s|$)", r" ['’]\s?(s|t|m|ll)\b| n't", "’", "^[a-z]", r"[a-z][.?][A-Z]"):
        one, other = (
            np.mean([bool(re.search(sign, normalise(text, mining))) for text in texts])
            for texts in (ours, theirs)
        )
        assert other < one + 0.005, sign


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("I don't know.", "i do not know !", True),
        ("Thank you very much.", "Thank you very much, sir.", True),
        ("What is your favourite colour?", "What's your favorite color?", True),
        ("He is fine.", "She is fine.", False),
        ("He is fine.", "Is he fine?", False),
    ],
)
def test_near_copies_are_told_from_minimal_pairs(first, second, same):
    assert is_near_copy(first, second) == is_near_copy(second, first) == same


@pytest.mark.parametrize(
    ("settings", "golds"),
    [
        ({}, ["Four"]),
        ({"gold": "last"}, ["Six"]),
        ({"gold": "every", "context_turns": 4}, ["Five of them", "Six"]),
        ({"min_words": 2}, ["Five of them"]),
        ({"gold": "every", "speaker": "b"}, ["Four", "Six"]),
        ({"context_turns": 6}, []),
    ],
)
def test_settings_decide_which_turn_is_gold(settings, golds):
    talk, mining = (
        dialogue("d", "One", "Two", "Three", "Four", "Five of them", "Six"),
        Mining(**settings),
    )
    stems = cut_questions([talk, talk.model_copy(update={"id": "copy"})], mining)
    assert [stem.gold for stem in stems] == golds
    assert all(len(stem.context) == mining.context_turns for stem in stems)


def test_a_sample_depends_on_its_seed_alone():
    talks = [dialogue(str(k), "a", "b", "c", f"Reply {k}") for k in range(50)]
    first, again, other = (
        cut_questions(talks, Mining(limit=5, sample=True, seed=s)) for s in (1, 1, 2)
    )
    assert first == again != other
    assert len(first) == 5


@pytest.mark.parametrize("method", ["dense", "context", "bm25", "hybrid", "content-words"])
def test_candidates_are_never_gold_its_dialogue_or_each_other(workspace, method):
    originals = list(workspace.datasets.items(add_demo_dialogues(workspace)))[:12]
    # Copies under other ids, in another form, are how the right answer comes back as a false one.
    copies = [
        dialogue(f"copy {k}", *(turn.text.upper().replace(".", " .") for turn in item.turns))
        for k, item in enumerate(originals)
    ]
    # Every GOLD shares words with five texts that are no copies, so no method can find too few.
    similar = [
        dialogue(f"{item.id} {word}", item.turns[3].text + f" {word}" * 15)
        for item in originals[:6]
        for word in ("apple", "brick", "cloud", "drum", "fern")
    ]
    talks = workspace.datasets.add("twice", "dialogues", originals + copies + similar, Source())
    plan = plan_set(workspace, "set", talks, [talks], {"method": method, "limit": 6, "k": 5})
    questions = list(workspace.sets.questions(create_set(workspace, plan).id))
    assert len(questions) == 6
    for question in questions:
        texts = [reply.text for reply in question.current if not reply.is_gold]
        assert len(texts) == 5
        assert question.gold in question.stem.dialogue
        assert not any(is_near_copy(a, b) for a, b in combinations(texts, 2))
        assert not any(
            is_near_copy(text, turn) for text in texts for turn in question.stem.dialogue
        )
    origins = {part for s in questions for r in s.current[1:] for part in r.origin.split(" + ")}
    assert origins == ({"dense", "bm25"} if method == "hybrid" else {method})


def test_a_lower_cased_repository_cannot_give_gold_away(cli, workspace, tmp_path):
    lines = ["we met anna in paris , once .", "paris was shut .", "anna is in rome ."]
    (tmp_path / "lines.txt.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    cli("import", tmp_path / "lines.txt.gz", "--name", "lines")
    talk = dialogue("d", "Hello.", "Hi.", "Where is she?", "Anna went to Paris.")
    workspace.datasets.add("talk", "dialogues", [talk], Source())
    mined = cli("mine", "talk", "--repository", "lines", "--name", "set", "--set", "method=bm25")
    assert (mined["questions"], mined["candidates"], mined["with_fewer_than_k"]) == (1, 3, 1)
    texts = [reply.text for reply in sheet_at(workspace, workspace.sets.get("set")).current]
    assert texts[0] == "anna went to paris."
    assert "we met anna in paris, once." in texts


def test_more_are_retrieved_when_too_few_survive_until_the_question_is_short(workspace):
    curated, states = make_set(workspace, k=2, limit=1), []
    for _ in range(4):
        before = sheet_at(workspace, curated)
        for reply in before.current[1:]:
            judge(workspace, curated, 0, reply.key, "acceptable")
        states.append(sheet_at(workspace, curated).state)
        retrieve_missing(workspace, curated)
        assert sheet_at(workspace, curated).replies[0].text == before.replies[0].text
    assert states == ["refill", "refill", "refill", "short"]
    assert len(sheet_at(workspace, curated).current) == 1 + 8


def test_dialogues_too_brief_for_the_context_are_explained(workspace):
    with pytest.raises(InputError, match="context_turns"):
        make_set(workspace, context_turns=40)


def test_quick_retrieval_stands_in_and_nothing_it_showed_is_replaced(workspace, monkeypatch):
    monkeypatch.setattr(repositories, "INDEXED_AT_ONCE", 0)
    talks = add_demo_dialogues(workspace)
    plan = plan_set(workspace, "set", talks, [talks], {"method": "dense", "limit": 5})
    curated = create_set(workspace, plan, first=1)
    shown = sheet_at(workspace, curated)
    assert {reply.origin for reply in shown.current[1:]} == {"quick"}
    assert workspace.sets.states(curated.id) == {"open": 1, "waiting": 4}

    retrieve_missing(workspace, curated)
    assert sheet_at(workspace, curated) == shown
    assert {reply.origin for reply in sheet_at(workspace, curated, 4).current[1:]} == {"dense"}
    repository = repositories.open_repository(workspace, [talks.id], plan.mining)
    cosines = (
        repository.embedder.embed(repository.texts) @ repository.embedder.embed([shown.gold])[0]
    )
    (hits,) = repository.retriever("dense", wait=False).search([shown.gold], 10)
    assert [hit.text for hit in hits] == [
        repository.texts[row] for row in np.argsort(-cosines)[:10]
    ]


def test_an_index_of_rounded_embeddings_gives_the_exact_candidates(workspace, monkeypatch):
    def candidates(name):
        questions = workspace.sets.questions(make_set(workspace, name, method="dense", limit=12).id)
        return [(r.text, round(r.similarity, 3)) for q in questions for r in q.current[1:]]

    if not quick_encoder.is_supported(load_encoder(ENGLISH_MODEL)):
        pytest.skip("this processor or device has no quicker eight-bit arithmetic")
    exact, (index,) = candidates("exact"), workspace.cache("indexes").iterdir()
    before = vectors.stored_vectors(index, range(100))
    monkeypatch.setattr(repositories, "ROUNDED_FROM", 0)
    assert candidates("with the stored index") == exact
    index.unlink()
    assert candidates("rounded") == exact
    assert 0.99 < (vectors.stored_vectors(index, range(100)) * before).sum(axis=1).mean() < 0.9999


def test_only_texts_that_were_never_embedded_reach_the_model(tmp_path, monkeypatch):
    first = Embedder(ENGLISH_MODEL, tmp_path)
    before, encode, asked = first.embed(["Tea?", "Coffee?"]), first.encoder.encode, []
    monkeypatch.setattr(
        first.encoder,
        "encode",
        lambda texts, **options: asked.extend(texts) or encode(texts, **options),
    )
    after = Embedder(ENGLISH_MODEL, tmp_path).embed(["Coffee?", "Milk?", "Tea?", "Milk?"])
    assert asked == ["Milk?"]
    assert np.array_equal(after[[2, 0]], before)


@pytest.mark.parametrize("apart", [False, True], ids=["in this process", "as on macOS"])
def test_a_large_repository_gets_an_approximate_index_that_finds_the_neighbours(
    tmp_path, monkeypatch, apart
):
    monkeypatch.setattr(vectors, "SEPARATE_PROCESS", apart)
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40, 32)).repeat(100, axis=0) + 0.5 * rng.normal(size=(4000, 32))
    points = (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)
    vectors.build_index(tmp_path / "index", np.split(points, 4), largest_exact=1000)
    assert (tmp_path / "index").stat().st_size < points.nbytes
    _, rows = vectors.search_index(tmp_path / "index", points[::40], 10)
    assert vectors.stored_vectors(tmp_path / "index", [7, 3]) == pytest.approx(
        points[[7, 3]], abs=1e-3
    )
    exact = np.argsort(-points[::40] @ points.T)[:, :10]
    assert np.mean([len(set(a) & set(b)) for a, b in zip(rows, exact, strict=True)]) >= 9.5
