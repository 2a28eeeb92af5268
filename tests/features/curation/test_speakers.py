"""After Customer, Agent, Customer, the reply may be the Customer's again."""

import pytest

from coherence.evaluation.listing import get_run
from coherence.features.curation.freezing import freeze, ready_questions
from coherence.features.curation.mining import create_set, plan_set
from coherence.features.rating.deck import cards_of
from coherence.features.rating.rounds import create_round
from coherence.records.datasets import Source
from coherence.records.items import Dialogue, Turn
from tests.features.responses.selection.tiny import tiny_model
from tests.sample import add_demo_dialogues, make_ready, make_set, read_lines

SAID = [
    ("Customer", "My parcel is late."),
    ("Agent", "Which order is it?"),
    ("Customer", "Let me look."),
    ("Customer", "It is the one from last week."),
]
PROMPT = "\n".join([*(f"{speaker}: {text}" for speaker, text in SAID[:3]), "Customer:"])


@pytest.fixture
def curated(workspace):
    chat = Dialogue(id="chat", turns=tuple(Turn(speaker=s, text=text) for s, text in SAID))
    chats = workspace.datasets.add("chats", "dialogues", [chat], Source())
    plan = plan_set(workspace, "set", chats, [add_demo_dialogues(workspace)], {"method": "bm25"})
    curated = create_set(workspace, plan)
    make_ready(workspace, curated, 0)
    return curated


def test_golds_speaker_is_frozen_exported_and_read_back(cli, workspace, curated, tmp_path):
    version = freeze(workspace, curated).dataset
    cli("export", version.name, "--out", tmp_path / "set.jsonl")
    assert read_lines(tmp_path / "set.jsonl")[0]["speaker"] == "Customer"
    cli("import", tmp_path / "set.jsonl", "--name", "again")
    assert workspace.datasets.get("again").hash == version.hash
    cli("export", version.name, "--format", "lm-eval", "--out", tmp_path / "task")
    (questions,) = (tmp_path / "task").glob("*.jsonl")
    assert read_lines(questions)[0]["prompt"] == PROMPT


@pytest.mark.parametrize(
    ("task", "dataset"), [("select", "set-v1"), ("generate", "set-v1"), ("generate", "chats")]
)
def test_a_model_is_prompted_with_the_true_speaker(
    cli, workspace, curated, tmp_path_factory, task, dataset
):
    freeze(workspace, curated)
    model = tiny_model(tmp_path_factory.getbasetemp(), "gpt2")
    settings = ("--set", "max_new_tokens=2") if task == "generate" else ()
    run = cli("run", task, dataset, "--system", f"hf:{model}", *settings)["run"]
    (result,) = workspace.results.all(get_run(workspace, run).id)
    assert result.output["prompt"].endswith("Let me look.\nCustomer:")


def test_raters_are_told_the_true_speaker(cli, workspace, curated):
    runs = [
        cli("run", "generate", "chats", "--system", name)["run"] for name in ("echo", "overlap")
    ]
    rated = create_round(workspace, "round", [get_run(workspace, run) for run in runs])
    assert {card.speaker for card in cards_of(workspace, rated, None).values()} == {"Customer"}


def test_a_version_without_speakers_is_followed_only_where_one_was_wrong(workspace, curated):
    def frozen_again(curated):
        bare = [q.model_copy(update={"speaker": None}) for q in ready_questions(workspace, curated)]
        source = Source(details={"set": curated.id, "version": 1})
        workspace.datasets.add(f"{curated.name}-v1", "selection", bare, source)
        return freeze(workspace, curated)

    alternating = make_set(workspace, "other")
    make_ready(workspace, alternating, 0)
    assert not frozen_again(alternating).is_new
    changes = frozen_again(curated).dataset.source.details["changes"]
    assert changes == ["Question chat: Customer replies."]
