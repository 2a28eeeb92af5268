import pytest

from coherence import formats
from coherence.evaluation.control import run_now, specify_run
from coherence.evaluation.files import run_rows, score_predictions
from coherence.records.datasets import Source
from coherence.records.errors import InputError
from coherence.records.items import Dialogue
from tests.features.responses.selection.tiny import question, tiny_model, turns

pytestmark = pytest.mark.slow

DIALOGUES = [
    Dialogue(id="seat", turns=turns("Is this seat free?", "Yes, it is free.")),
    Dialogue(id="window", turns=turns("Is this window open?", "No.", "Open up.", "Yes.")),
    Dialogue(id="alone", turns=turns("Hello?")),
]


class Parrot:
    def reply(self, context):
        return context[0].text if len(context) == 1 else None


@pytest.fixture
def generate(workspace):
    def run(system, items=DIALOGUES, seed=0, kind="dialogues", **settings):
        dataset = workspace.datasets.add(workspace.free_name("d"), kind, items, Source())
        return run_now(workspace, specify_run("generate", dataset, system, settings, seed))

    return run


@pytest.fixture
def replies(workspace, generate):
    def written(*arguments, **options):
        run = generate(*arguments, **options)
        return {row["id"]: row["reply"] for row in run_rows(workspace, run)}

    return written


@pytest.fixture
def model(tmp_path_factory):
    return lambda kind: f"hf:{tiny_model(tmp_path_factory.getbasetemp(), kind)}"


def test_overlap_takes_the_nearest_turn_of_another_dialogue(replies):
    assert replies("overlap") == {"seat": "Is this window open?", "window": "Is this seat free?"}


def test_overlap_skips_a_repositorys_copy_of_the_dialogue(workspace, replies):
    copy = DIALOGUES[0].model_copy(update={"id": "copy"})
    other = Dialogue(id="other", turns=turns("Take a seat.", "Thanks."))
    workspace.datasets.add("train", "dialogues", [copy, other], Source())
    assert replies("overlap", repository="train")["seat"] == "Take a seat."


def test_context_turns_decides_where_a_dialogue_is_cut(replies):
    assert replies("echo", context_turns=2) == {"window": "No."}


def test_a_reply_is_scored_against_every_reference(generate):
    asked = question(
        "1", "Not at all", "no", context=["go right ahead"], references=["go right ahead"]
    )
    run = generate("echo", [asked], kind="selection")
    assert run.metrics["bleu2"].value == run.metrics["rouge_l"].value == 1
    assert "meteor_synonyms:" in run.signature


def test_a_reply_that_is_not_text_fails_only_that_item(workspace, generate):
    (failure,) = workspace.results.failures(generate(f"py:{__name__}:Parrot").id)
    assert (failure.key, failure.stats["rouge_l"]) == ("window", 0)
    assert "must give a string" in failure.error


def test_an_export_scores_again_alike(workspace, generate, tmp_path):
    run = generate("overlap")
    formats.write_jsonl(run_rows(workspace, run), tmp_path / "run.jsonl")
    dataset = workspace.datasets.get(run.spec.dataset_id)
    again = score_predictions(workspace, "generate", dataset, tmp_path / "run.jsonl")
    assert again.metrics == run.metrics


@pytest.mark.parametrize("kind", ["gpt2", "bart"])
def test_sampling_depends_on_the_seed_and_the_item_alone(replies, model, kind):
    options = {"decoding": "sampling", "max_new_tokens": 8}
    first = replies(model(kind), **options)
    assert replies(model(kind), DIALOGUES[1:], **options) == {"window": first["window"]}
    assert replies(model(kind), seed=1, **options) != first


def test_greedy_ignores_the_seed_and_beam_search_finds_other_replies(replies, model):
    greedy = replies(model("gpt2"), max_new_tokens=8)
    assert replies(model("gpt2"), seed=1, max_new_tokens=8) == greedy
    assert replies(model("gpt2"), decoding="beam", max_new_tokens=8) != greedy


def test_a_reply_ends_with_its_line(replies, model):
    items = [DIALOGUES[0].model_copy(update={"id": str(k)}) for k in range(6)]
    found = replies(model("gpt2"), items, decoding="sampling", temperature=10, max_new_tokens=100)
    assert all(text and "\n" not in text for text in found.values())


def test_an_overlong_context_is_cut_from_the_left(workspace, generate, model):
    long = Dialogue(id="long", turns=turns(*["Is it far?"] * 80, "Is this seat free?", "Yes."))
    (result,) = workspace.results.all(generate(model("gpt2"), [long], max_new_tokens=4).id)
    assert result.output["prompt"].endswith("A: Is this seat free?\nB:")
    assert result.output["prompt"].count("far") < 80


def test_a_reply_that_would_fill_the_window_is_refused(generate, model):
    with pytest.raises(InputError, match="max_new_tokens"):
        generate(model("gpt2"), max_new_tokens=500)
