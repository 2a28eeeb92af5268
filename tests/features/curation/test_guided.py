import pytest

from coherence import Workbench
from coherence.backends.plugins import register_object
from coherence.features.curation import growing, jobs
from coherence.features.curation.datasheet import datasheet_of
from coherence.features.curation.mining import plan_set
from coherence.jobs.execution import run_job
from coherence.records.actors import Actor
from coherence.records.datasets import Source
from coherence.records.errors import InputError, NotAllowedError
from tests.sample import add_demo_dialogues, dialogue, judge, make_ready, make_set, sheet_at

pytestmark = pytest.mark.slow


class DislikesDigits:
    scale = (1, 5)

    def score(self, replies):
        return [1 if any(map(str.isdigit, each.reply)) else 5 for each in replies]


class Unsure:
    def score(self, replies):
        return [0.5] * len(replies)


def work(workspace):
    while waiting := workspace.jobs.waiting():
        run_job(workspace, waiting[0][0])
    assert not [job.error for job in workspace.jobs.all() if job.error]


def shown(workspace, curated):
    return [
        (question.stem.id, [(reply.key, reply.text) for reply in question.current])
        for question in workspace.sets.questions(curated.id)
    ]


@pytest.fixture
def poor(workspace):
    """Dialogues of which the first two make poor questions, for the judge that is returned."""
    add_demo_dialogues(workspace)
    golds = ["OK, thank you very much.", "Route 66 is closed.", "I lost it.", "Ask the porter."]
    talks = [
        dialogue(f"d{k}", "Hello.", "Hi.", "Where is your key?", gold)
        for k, gold in enumerate([*golds, "Under the mat."])
    ]
    workspace.datasets.add("poor", "dialogues", talks, Source())
    return register_object(DislikesDigits())


def test_poor_questions_are_set_aside_counted_and_can_be_put_back(cli, workspace, poor):
    options = ("--repository", "talks", "--name", "set", "--limit", 2, "--set", f"judge={poor}")
    mined, reasons = cli("mine", "poor", *options), {"generic": 1, "does not follow": 1}
    assert (mined["method"], mined["questions"], mined["set_aside"]) == ("guided", 2, reasons)
    listed = cli("screened", "set")["questions"]
    assert [(q["id"], q["reason"]) for q in listed] == [
        ("d0", "generic"),
        ("d1", "does not follow"),
    ]
    assert "d1" in cli("screened", "set", "--put-back", "d11", fails=2)
    assert cli("screened", "set", "--put-back", "d1", "--put-back", "d1")["put_back"] == 1
    assert cli("screened", "set", "--put-back", "d1")["set_aside"] == {"generic": 1}
    assert cli("grow", "set", "--count", 5)["added"] == 1
    curated = workspace.sets.get("set")
    assert [(key, len(replies)) for key, replies in shown(workspace, curated)] == [
        (key, 11) for key in ("d2", "d3", "d1", "d4")
    ]
    make_ready(workspace, curated, 0)
    sheet = datasheet_of(workspace.datasets.get(cli("freeze", "set")["name"]))
    assert "DislikesDigits" in sheet
    assert "set aside 2 questions: 1 generic, 1 does not follow. A curator put back 1" in sheet


def test_a_screening_that_would_leave_nothing_or_is_switched_off_keeps_all(workspace, poor):
    bench = Workbench()
    only = [dialogue("d", "Hello.", "Hi.", "Where is your key?", "Sorry.")]
    bench.add_dialogues("only", only)
    bench.mine("only", ["talks"], "one", judge=poor)
    bench.mine("poor", ["talks"], "all", judge=DislikesDigits(), screen=False)
    assert [growing.size_of(workspace, curated) for curated in workspace.sets.all()] == [1, 5]
    assert bench.set_aside("one") == bench.set_aside("all") == []


def test_a_page_can_name_no_code_and_a_judge_must_apply(workspace, poor):
    talks = workspace.datasets.get("talks")
    dutch = [dialogue("d", "Hallo daar.", "Dag buurman.", "Waar ligt het station?", "Achter ons.")]
    other = workspace.datasets.add("dutch", "dialogues", dutch, Source())
    assert plan_set(workspace, "set", talks, [talks], {}).mining.method == "guided"
    assert plan_set(workspace, "set", other, [talks], {}).mining.method == "dense"
    for dataset, settings, message in (
        (talks, {"judge": poor}, "only the command line"),
        (talks, {"judge": "reply-fat"}, "reply-fit"),
        (talks, {"judge": "hf:some/model", "method": "bm25"}, "would ignore it"),
        (other, {"method": "guided"}, "only English"),
    ):
        with pytest.raises(InputError, match=message):
            plan_set(workspace, "set", dataset, [talks], settings)


def test_a_set_made_by_the_workers_has_the_questions_that_the_command_gives(workspace, monkeypatch):
    monkeypatch.setattr(jobs, "_ADDED_AT_ONCE", 2)
    direct = make_set(workspace, "direct", method="auto", limit=7, sample=True)
    talks = workspace.datasets.get("talks")
    jobs.start_set(
        workspace, plan_set(workspace, "app", talks, [talks], {"limit": 7, "sample": True})
    )
    work(workspace)
    app = workspace.sets.get("app")
    assert shown(workspace, app) == shown(workspace, direct)
    aside = [[each.stem for each in workspace.sets.set_aside(one.id)] for one in (app, direct)]
    assert aside[0] == aside[1]
    candidates = [r for q in workspace.sets.questions(app.id) for r in q.current[1:]]
    assert {"dense", "context"} <= {reply.origin for reply in candidates}
    assert all(reply.suggestion and reply.outcome == "pending" for reply in candidates)


def test_verdicts_reorder_only_the_questions_that_nobody_has_seen(any_workspace):
    workspace = any_workspace
    talks, settings = (
        add_demo_dialogues(workspace),
        {"limit": 10, "judge": register_object(Unsure())},
    )
    curated = jobs.create_set_now(
        workspace, plan_set(workspace, "set", talks, [talks], settings, allow_code=True)
    )
    before = shown(workspace, curated)
    for position in range(3):
        for reply in sheet_at(workspace, curated, position).current[1:]:
            verdict = "wrong" if "?" in reply.text else "acceptable"
            judge(workspace, curated, position, reply.key, verdict, kind="ruling")
    judge(workspace, curated, 9, "c4", "wrong", kind="ruling")
    was = [sheet_at(workspace, curated, position) for position in range(3, 10)]
    for _ in range(2):
        jobs.keep_supplied(workspace, curated, 3)
    (learning,) = workspace.jobs.all("reorder")
    run_job(workspace, learning.id)
    now = [sheet_at(workspace, curated, position) for position in range(3, 10)]
    assert [old == new for old, new in zip(was, now, strict=True)] == [True] * 3 + [False] * 3 + [
        True
    ]
    after = shown(workspace, curated)
    assert [sorted(replies) for _, replies in after[3:]] == [sorted(r) for _, r in before[3:]]

    def asking(questions):
        return sum("?" in reply.text for question in questions for reply in question.current[1:4])

    assert asking(now[3:6]) > asking(was[3:6])


def test_a_run_of_the_model_that_helped_says_that_it_is_biased(cli, workspace):
    curated = make_set(workspace, method="guided", limit=2)
    make_ready(workspace, curated, 0, 1)
    frozen = cli("freeze", "set", "--twin")
    for dataset in (frozen["name"], frozen["twin"]):
        assert "biased" in " ".join(
            cli("run", "select", dataset, "--system", "reply-fit")["warnings"]
        )
    assert cli("run", "select", frozen["name"], "--system", "longest")["warnings"] == []
    make_ready(workspace, make_set(workspace, "plain"), 0)
    plain = cli("freeze", "plain")["name"]
    assert cli("run", "select", plain, "--system", "reply-fit")["warnings"] == []


def test_python_orders_a_pool_without_a_set(workspace, poor):
    context = dialogue("d", "Is the shop open?", "Until six.").turns
    pool = ["Then we have time.", "The shop opened in 1950.", "Then we have time."]
    found = Workbench().order_candidates(context, "Good, let us go there.", pool, judge=poor)
    assert list(found["text"]) == [pool[1], pool[0]]
    assert list(found["suggested"]) == ["wrong", "acceptable"]


def test_only_the_owner_changes_which_questions_a_set_has(workspace):
    curated = make_set(workspace)
    for role in ("rater", "viewer"):
        guest = workspace.acting_as(Actor(name="guest", role=role))
        with pytest.raises(NotAllowedError):
            growing.add_questions(guest, curated, 1)
        with pytest.raises(NotAllowedError):
            growing.put_back(guest, curated, [])
    with pytest.raises(NotAllowedError):
        growing.still_aside(workspace.acting_as(Actor(name="guest", role="rater")), curated)
