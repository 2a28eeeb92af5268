import pytest

from coherence.evaluation.control import cancel, run_now, specify_run
from coherence.features.responses.ten_generators import specify_ten, train_ten_now
from coherence.records.datasets import Source
from coherence.training.control import specify_training, train_now
from tests.features.responses.selection.tiny import question
from tests.sample import dialogue
from tests.training import tiny

pytestmark = pytest.mark.slow

TALKS = [
    dialogue("tea", "some tea?", "yes, green please"),
    dialogue("rain", "is it raining?", "no, the sun is out"),
    dialogue("bus", "when is the bus?", "at nine"),
]
SMALL = {"vocabulary": 400, "holdout": 0, "keep": "last"}


def questions_about_the_talks(workspace):
    replies = [talk.turns[1].text for talk in TALKS]
    questions = [
        question(t.id, gold, *sorted(set(replies) - {gold}), context=[t.turns[0].text])
        for t, gold in zip(TALKS, replies, strict=True)
    ]
    return workspace.datasets.add("questions", "selection", questions, Source())


@pytest.mark.parametrize("recipe", ["gru", "lstm", "transformer"])
def test_a_generator_learns_replies_and_then_writes_and_selects_them(recipe, workspace):
    data = tiny.add(workspace, "talks", TALKS)
    settings = SMALL | {"width": 32, "epochs": 60, "learning_rate": 1e-2}
    train_now(workspace, specify_training(recipe, data, "mine", settings=settings))
    for decoding in ("greedy", "beam"):
        run = run_now(workspace, specify_run("generate", data, "mine", {"decoding": decoding}))
        written = [result.output["text"] for result in workspace.results.all(run.id)]
        assert [text.strip() for text in written] == [talk.turns[1].text for talk in TALKS]

    run = run_now(workspace, specify_run("select", questions_about_the_talks(workspace), "mine"))
    assert (run.metrics["accuracy"].value, run.provenance["scoring"]) == (1, "shared-context")


@pytest.mark.parametrize("recipe", ["lstm", "transformer"])
def test_the_contrastive_loss_widens_the_lead_of_the_true_reply(recipe, workspace):
    data, asked = tiny.add(workspace, "talks", TALKS), questions_about_the_talks(workspace)

    def lead(contrast):
        settings = SMALL | {"width": 32, "epochs": 15, "learning_rate": 1e-2, "contrast": contrast}
        train_now(workspace, specify_training(recipe, data, f"by-{contrast}", settings=settings))
        run = run_now(workspace, specify_run("select", asked, f"by-{contrast}"))
        losses = [
            option["total"]
            for result in workspace.results.all(run.id)
            for option in result.output["options"]
        ]
        return sum(losses) - len(TALKS) * sum(losses[:: len(TALKS)])

    assert lead(3) > 1.5 * lead(0) > 0


def test_four_of_the_medium_ten_learn_with_the_contrastive_loss(workspace):
    specs = specify_ten(tiny.add(workspace, "talks", TALKS), preset="medium")
    assert [spec.name for spec in specs if spec.settings["contrast"]] == [
        *("gru-1x192", "lstm-1x240", "lstm-2x192", "transformer-1x192")
    ]


def test_one_of_the_ten_from_before_a_setting_existed_is_not_trained_again(workspace):
    first, *_ = specify_ten(tiny.add(workspace, "talks", TALKS), settings=SMALL | {"width": 32})
    settings = {key: value for key, value in first.settings.items() if key != "contrast"}
    train_now(workspace, first.model_copy(update={"settings": settings}))
    assert train_ten_now(workspace, [first]) == []


def test_one_command_trains_a_varied_ten_and_does_none_twice(cli, workspace):
    tiny.add(workspace, "talks", TALKS)
    changes = [f"--set={key}={value}" for key, value in (SMALL | {"width": 32}).items()]
    for _ in range(2):
        trained = cli("train-ten", "--data", "talks", *changes)["systems"]
        assert len({system["name"] for system in trained}) == len(workspace.jobs.all("train")) == 10
    assert {system["recipe"] for system in trained} == {"gru", "lstm", "transformer"}


def test_asking_for_the_ten_again_goes_on_from_the_checkpoint_of_the_one_that_stopped(workspace):
    settings = SMALL | {"width": 32, "epochs": 4, "checkpoint_seconds": 0}
    first, *_ = specify_ten(tiny.add(workspace, "talks", TALKS), settings=settings)

    def stop(message, done, total):
        if done == 2:
            cancel(workspace, workspace.jobs.all("train")[0])

    (stopped,) = train_ten_now(workspace, [first], stop)
    steps = []
    (ended,) = train_ten_now(workspace, [first], lambda message, done, total: steps.append(done))
    assert (stopped.status, ended.status, ended.id, min(steps)) == (
        "cancelled",
        "done",
        stopped.id,
        2,
    )
