import shutil

import pytest

from coherence.analysis.leaks import FINGERPRINTS_FILE, Corpus
from coherence.evaluation.control import cancel, resume_now, specify_run
from coherence.evaluation.training_overlap import seen_keys
from coherence.records.actors import Actor
from coherence.records.errors import InputError, NotAllowedError
from coherence.records.items import Dialogue
from coherence.training.control import (
    loss_curve,
    outcome_of,
    specify_training,
    start_training,
    train_now,
)
from coherence.training.data import held_out, training_data
from tests.training import tiny

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    return str(tiny.bert(tmp_path_factory.mktemp("bert")))


def numbered(first, last, **fields):
    """Dialogues that share no turn, but in which the same words give the order away."""
    words = ("hello there", "good morning", "thank you")
    return [
        Dialogue(id=str(k - first), turns=tiny.turns(*(f"{w} at {k:05}" for w in words)), **fields)
        for k in range(first, last)
    ]


@pytest.fixture
def ask(workspace, start):
    data = tiny.add(workspace, "train", numbered(0, 20))

    def spec(name="mine", settings=(), **options):
        chosen = {"model": start, "batch_size": 4, "holdout": 0.2, "learning_rate": 0.01}
        return specify_training(
            "bert-tokens", data, name, settings=chosen | dict(settings), **options
        )

    return spec


def shared_with(items, others):
    return Corpus(items).overlap_with(Corpus(others))


def weights(workspace, name):
    return (workspace.systems.folder(name) / "model.safetensors").read_bytes()


@pytest.mark.parametrize("stop_at", [3, 4, 7])
def test_a_cancelled_training_resumes_to_the_weights_of_an_unbroken_one(workspace, ask, stop_at):
    settings = {"checkpoint_seconds": 0, "epochs": 3}
    whole = train_now(workspace, ask("whole", settings))

    def stop(message, done, total):
        if done == stop_at:
            cancel(workspace, workspace.jobs.all("train")[0])

    broken = train_now(workspace, ask("broken", settings), stop)
    assert (broken.status, workspace.systems.find("broken")) == ("cancelled", None)
    steps = []
    resume_now(workspace, broken, lambda message, done, total: steps.append(done))
    assert min(steps) == stop_at
    assert weights(workspace, "broken") == weights(workspace, "whole")
    assert loss_curve(workspace, broken) == loss_curve(workspace, whole)
    assert list(workspace.cache("training").iterdir()) == []


def test_a_long_training_first_says_how_long_it_takes_and_the_trial_changes_nothing(
    workspace, ask, monkeypatch
):
    from coherence.training import loop

    said = []
    train_now(workspace, ask("short"), lambda message, *_: said.append(message))
    assert not any("takes about" in message for message in said)
    monkeypatch.setattr(loop, "_SHORTEST_ESTIMATED", 2)
    train_now(workspace, ask("long"), lambda message, done, _: said.append((message, done)))
    assert any(each[1] == 0 and each[0].startswith("Training, which takes about") for each in said)
    assert weights(workspace, "long") == weights(workspace, "short")


def test_the_curve_has_a_loss_for_each_step_and_figures_from_the_untrained_start(workspace, ask):
    points = loss_curve(workspace, train_now(workspace, ask(settings={"accumulation": 2})))
    assert [point["step"] for point in points if "loss" in point] == [1, 2, 3, 4]
    assert [point["step"] for point in points if "exact" in point] == [0, 2, 4]


def test_a_grid_keeps_the_trial_that_validates_best_and_reports_one_that_fails(workspace, ask):
    grid = {"epochs": ["0", "8"], "max_tokens": ["2", None]}
    outcome = outcome_of(train_now(workspace, ask(grid=grid)))
    assert [trial.error is None for trial in outcome.trials] == [False, True, False, True]
    assert outcome.chosen == 3
    assert outcome.trials[3].figures["element"].value > outcome.trials[1].figures["element"].value
    assert outcome.trials[3].baselines["as-shown"]["exact"].n == 4
    assert workspace.systems.find("mine").details["settings"]["epochs"] == 8


def test_the_best_epoch_is_kept_and_not_the_last(ask, tmp_path):
    from coherence.features.reconstruction.recipes.classifiers import TokenRecipe
    from coherence.records.figures import Estimate
    from coherence.training.loop import Loop

    settings = ask(settings={"epochs": 3}).settings_with({})
    recipe = TokenRecipe(settings, numbered(0, 4), [], 0)
    figures = iter([0.9, 0.2, 0.5, 0.4])
    recipe.validate = lambda: {"exact": Estimate(value=next(figures))}
    epoch, kept = Loop(recipe, settings, 0, tmp_path).run(lambda step: None)
    assert (epoch, kept["exact"].value) == (2, 0.5)


@pytest.fixture
def train(cli, ask, start):
    def call(*options, name="mine", fails=0):
        settings = ("--set", f"model={start}", "--set", "epochs=0", "--set", "holdout=0")
        words = ("train", "bert-tokens", "--data", "train", "--name", name, *settings, *options)
        return cli(*words, fails=fails)

    return call


def test_training_leaves_out_what_overlaps_a_test_set_and_says_so(workspace, cli, train):
    tiny.add(workspace, "study", numbered(17, 25))
    tiny.add(workspace, "other-train", numbered(0, 5))
    tiny.add(workspace, "corpus", numbered(0, 30))
    reply = train()
    assert reply["items"] == 17
    assert [(each["dataset"], each["removed"]) for each in reply["overlap"]] == [
        ("study", True),
        ("corpus", False),
    ]
    assert reply["warnings"][0] == "Left out 3 training items that overlap 'study'."
    assert cli("run", "reconstruct", "study", "--system", "mine")["seen"] == 0


def test_a_part_filtered_from_the_training_data_is_a_test_set_once_it_has_a_run(cli, train):
    cli("filter", "train", "--name", "some", "--set", "sample=5")
    assert train()["items"] == 20
    cli("run", "reconstruct", "some", "--system", "random")
    assert train(name="later")["items"] == 15


def test_training_on_a_copy_of_a_test_set_is_refused(workspace, train):
    tiny.add(workspace, "final-test", numbered(0, 20))
    assert "--allow-overlap" in train(fails=2)


def test_a_run_is_scored_ranked_and_compared_on_the_items_it_has_not_seen(workspace, cli, train):
    tiny.add(workspace, "test", numbered(17, 25))
    assert train("--allow-overlap", "test")["items"] == 20
    mine = cli("run", "reconstruct", "test", "--system", "mine", "--set", "repeats=2")
    other = cli("run", "reconstruct", "test", "--system", "random", "--set", "repeats=2")
    assert (mine["items"], mine["seen"], other["seen"]) == (16, 6, 0)
    assert mine["metrics"]["exact"]["n"] == mine["baselines"]["random"]["exact"]["n"] == 10
    assert mine["metrics_with_seen"]["exact"]["n"] == 16
    assert cli("compare", mine["run"], other["run"])["metrics"]["exact"]["n"] == 10
    board = cli("leaderboard", "reconstruct", "test")
    (row,) = (row for row in board["systems"] if row["run"] == mine["run"])
    assert (row["n"], row["seen"], row["ranked"], board["tests"][0]["n"]) == (10, 6, True, 10)


def test_only_the_sampled_items_count_as_seen_also_in_a_copy_or_a_descendant(
    workspace, cli, train, tmp_path
):
    train("--set", "max_items=4")
    copy = shutil.copytree(workspace.systems.folder("mine"), tmp_path / "copy")
    train("--set", f"model={copy}", "--set", "max_items=1", name="child")
    seen = [
        cli("run", "reconstruct", "train", "--system", system)["seen"]
        for system in ("mine", f"hf:{copy}", "child")
    ]
    assert seen == [4, 4, 4]


def test_a_run_on_nothing_but_training_items_is_neither_ranked_nor_compared(cli, train):
    train()
    mine, other = (cli("run", "reconstruct", "train", "--system", s) for s in ("mine", "random"))
    board = cli("leaderboard", "reconstruct", "train")
    last = board["systems"][-1]
    assert (last["run"], last["ranked"], board["tests"]) == (mine["run"], False, [])
    assert cli("compare", mine["run"], other["run"])["metrics"]["exact"]["value"] is None


def test_a_system_and_a_run_from_before_fingerprints_are_recounted(workspace, cli, train):
    tiny.add(workspace, "dev", numbered(18, 20))
    tiny.add(workspace, "mixed-train", numbered(15, 25))
    train()
    cli("run", "reconstruct", "mixed-train", "--system", "mine")
    (workspace.systems.folder("mine") / FINGERPRINTS_FILE).unlink()
    (job,) = workspace.jobs.all("run")
    old = {key: value for key, value in job.summary.items() if "seen" not in key}
    workspace.jobs.retitle(job, job.title, old | {"metrics": job.summary["metrics_with_seen"]})
    assert cli("list", "runs")["runs"][0]["seen"] == 3
    assert workspace.jobs.get(job.id).summary["metrics"] == job.summary["metrics"]


@pytest.mark.parametrize("system", ["orderer", "orderer-large", "bert-tokens"])
def test_the_shipped_orderers_know_their_training_data(system, workspace, cli, shared):
    def seen(file):
        name = file[:5]
        cli("import", shared / "data" / file, "--name", name)
        dataset = workspace.datasets.get(name)
        spec = specify_run("reconstruct", dataset, system)
        return len(seen_keys(workspace, spec, workspace.datasets.keys(dataset)))

    assert seen("dailydialog/test.zip") > 800
    assert seen("shuffles/dialogsum.test.processed-output-permuted.json") == 0


def test_validation_data_is_kept_apart_from_both_training_and_test_data(workspace, ask):
    dev, test = (tiny.add(workspace, n, numbered(a, 30)) for n, a in (("dev", 18), ("test", 25)))
    data = training_data(workspace, ask(validation=dev, keep_out=[test]))
    assert (len(data.train), len(data.validation)) == (18, 7)


def test_a_long_dialogue_that_holds_a_test_dialogue_overlaps_it():
    parts = numbered(0, 4)
    long = Dialogue(id="long", turns=tuple(turn for part in parts for turn in part.turns))
    assert shared_with([long], parts[:1]) == {"long"}


def test_items_of_one_conversation_overlap_but_equal_ids_do_not():
    assert shared_with(numbered(0, 2, group="SW1"), numbered(5, 7, group="SW1")) == {"0", "1"}
    assert shared_with(numbered(0, 2, group="0"), numbered(5, 7, group="0")) == set()


def test_related_dialogues_are_held_out_together():
    items = [d.model_copy(update={"group": f"g{k // 3}"}) for k, d in enumerate(numbered(0, 18))]
    train, validation = held_out(items, 4, seed=0)
    assert len(validation) == 6
    assert not {d.group for d in train} & {d.group for d in validation}


def test_a_name_that_is_taken_or_is_a_path_is_refused(workspace, ask):
    start_training(workspace, ask("waiting"))
    for name in ("orderer", "waiting"):
        with pytest.raises(InputError, match="already exists"):
            start_training(workspace, ask(name))
    with pytest.raises(InputError, match="cannot be a name"):
        start_training(workspace, ask("../elsewhere"))


def test_a_viewer_cannot_train(workspace, ask):
    with pytest.raises(NotAllowedError):
        start_training(workspace.acting_as(Actor(name="v", role="viewer")), ask())


def test_a_grid_without_validation_data_is_refused(workspace, ask):
    with pytest.raises(InputError, match="judged on validation data"):
        train_now(workspace, ask(settings={"holdout": 0}, grid={"epochs": [1, 2]}))


def test_a_training_whose_cache_was_emptied_starts_again(workspace, ask):
    def stop(message, done, total):
        if "trial 2" in message:
            cancel(workspace, workspace.jobs.all("train")[0])

    job = train_now(workspace, ask(grid={"epochs": [8, 0]}), stop)
    shutil.rmtree(workspace.cache("training"))
    assert "gone or damaged" in resume_now(workspace, job).error
    assert outcome_of(resume_now(workspace, workspace.jobs.get(job.id))).system == "mine"


@pytest.mark.parametrize("damaged", ["checkpoint.pt", "kept/model.safetensors"])
def test_a_training_whose_files_were_damaged_starts_again(workspace, ask, damaged):
    settings = {"checkpoint_seconds": 0, "epochs": 2, "keep": "best"}
    train_now(workspace, ask("whole", settings))

    def stop(message, done, total):
        if done == 6:
            cancel(workspace, workspace.jobs.all("train")[0])

    broken, steps = train_now(workspace, ask("broken", settings), stop), []
    data = (file := next(workspace.cache("training").glob(f"*/0/{damaged}"))).read_bytes()
    middle = len(data) // 2
    file.write_bytes(data[:middle] + b"\1" * 2000 + data[middle + 2000 :])
    resume_now(workspace, broken, lambda message, done, total: steps.append(done))
    assert 1 in steps
    assert weights(workspace, "broken") == weights(workspace, "whole")
