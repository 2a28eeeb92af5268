import shutil
from collections import Counter

import pytest

from coherence.backends import hub
from coherence.backends.embeddings import ENGLISH_MODEL, Embedder, TokenVectors, load_encoder
from coherence.records.errors import InputError
from tests.features.responses.selection.test_loading import drop_a_weight
from tests.training import tiny

pytestmark = pytest.mark.slow

E5 = "intfloat/e5-small-v2"


def vector(folder, text):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(folder)).encode(text, prompt="", normalize_embeddings=True)


def test_e5_gets_its_prompt_by_name_and_as_a_copy_in_a_folder(tmp_path):
    if not hub.is_available(E5):
        pytest.skip(f"{E5} cannot be downloaded")
    found = Embedder(E5, tmp_path).embed(["Tea?"])[0]
    assert found == pytest.approx(vector(hub.local_folder(E5), "query: Tea?"), abs=1e-4)
    copy = tiny.bert(tmp_path / "copy")
    shutil.copy(hub.local_folder(E5) / "README.md", copy)
    found = Embedder(str(copy), tmp_path).embed(["Tea?"])[0]
    assert found == pytest.approx(vector(copy, "query: Tea?"), abs=1e-4)


@pytest.mark.parametrize(
    ("prompts", "read"),
    [
        ({"query": "q: ", "document": "d: "}, "q: tea"),
        ({"query": "q: ", "document": "d: ", "STS": "alike: "}, "alike: tea"),
        ({"query": "Find passages: "}, "tea"),
    ],
)
def test_a_model_gets_the_prompt_that_it_declares_for_like_texts(prompts, read, tmp_path):
    from sentence_transformers import SentenceTransformer

    folder = tmp_path / "model"
    SentenceTransformer(str(tiny.bert(tmp_path / "bert")), prompts=prompts).save(
        str(folder), create_model_card=False
    )
    found = Embedder(str(folder), tmp_path).embed(["tea"])[0]
    assert found == pytest.approx(vector(folder, read), abs=1e-5)


def test_token_vectors_count_the_tokens_that_the_model_reads():
    encoder, texts = (
        load_encoder(ENGLISH_MODEL),
        ["Tea, tea and\tunpronounceable TEA!", "", "你好 ok"],
    )
    counts = TokenVectors(encoder, texts)._counts(texts).toarray()
    for row, ids in zip(counts, encoder.tokenizer(texts)["input_ids"], strict=True):
        assert {token: row[token] for token in row.nonzero()[0]} == Counter(ids[1:-1])


def test_the_end_of_a_long_text_counts(tmp_path):
    embedder = Embedder(str(tiny.bert(tmp_path / "bert", max_position_embeddings=32)), tmp_path)
    start = "tea please " * 40
    vectors = embedder.embed([start + "who called " * 40, "tea", start + "thank you " * 40])
    assert vectors[0] @ vectors[2] < 0.9999
    assert (vectors**2).sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[1] == pytest.approx(vector(tmp_path / "bert", "tea"), abs=1e-5)


def test_a_model_swapped_in_its_folder_gives_its_own_vectors(tmp_path):
    folder = tiny.bert(tmp_path / "bert")
    Embedder(str(folder), tmp_path).embed(["tea"])
    tiny.bert(folder, max_position_embeddings=64)
    found = Embedder(str(folder), tmp_path).embed(["tea"])[0]
    assert found == pytest.approx(vector(folder, "tea"), abs=1e-5)


def test_an_embedding_model_that_lacks_a_weight_is_refused(tmp_path):
    drop_a_weight(tiny.bert(tmp_path) / "model.safetensors", "layer.0")
    with pytest.raises(InputError, match="loads only in part"):
        load_encoder(str(tmp_path))
