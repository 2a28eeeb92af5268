import ast
import json

import pytest

from coherence.features.interview.authors_log import log_line, read_log
from coherence.features.interview.batch import run_protocol
from coherence.features.interview.settings import AnswerSettings, InterviewSettings
from coherence.features.interview.task import ANSWER, case_of
from coherence.records.datasets import Source
from coherence.records.errors import InputError
from tests.features.interview.scripts import SOLD, WHERE, WHO, Script, conversation

pytestmark = pytest.mark.slow


def values(reply, *names):
    return {name: reply["metrics"][name]["value"] for name in names or reply["metrics"]}


@pytest.mark.parametrize(
    ("task", "format"),
    [
        ("answer", "jsonl"),
        ("answer", "quac"),
        ("answer", "coqa"),
        ("interview", "jsonl"),
        ("interview", "csv"),
    ],
)
def test_an_exported_run_scores_as_it_did(cli, passages, tmp_path, task, format):
    first, file = cli("run", task, "passages", "--system", "overlap"), tmp_path / f"out.{format}"
    assert cli("export", first["run"], "--out", file, "--format", format)["items"] == first["items"]
    again = cli("score", task, "passages", "--predictions", file)
    assert (values(again), again["failed"]) == (values(first), 0)


def test_the_authors_flags_choose_the_history_and_the_passages(cli, passages, tmp_path):
    log = tmp_path / "overlap.txt"
    run = ("run", "interview", "passages", "--system", "overlap", "--history_ground_truth", "True")
    for start, end in ((1, 3), (3, 4)):
        cli(*run, "--start_i", start, "--end_i", end, "--qa_log", log)
    whole = cli(*run, "--start_i", 1, "--end_i", 4)
    scored = cli("score", "interview", "passages", "--predictions", log)
    assert "history:reference" in whole["signature"]
    assert len(log.read_text(encoding="utf-8").splitlines()) == 3
    names = ("success", "qpr", "pfr", "f1")
    assert (values(scored, *names), scored["items"]) == (values(whole, *names), whole["items"])


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        (("--history_ground_truth", "maybe"), "True or False"),
        (("--start_i", 3, "--end_i", 3), "above start_i"),
        (("--start_i", 99), "leave no item"),
        (("--set", "prompt=Answer!"), "needs both {passage} and {question}"),
    ],
)
def test_a_wrong_option_says_what_to_do(cli, passages, options, fix):
    assert fix in cli("run", "interview", "passages", "--system", "overlap", *options, fails=2)


@pytest.mark.parametrize(("style", "first"), [("quac", 0), ("coqa", 1)])
def test_a_log_line_has_every_turn_and_a_boolean_for_each_question(style, first):
    asked = conversation(SOLD, WHO, style=style)
    script, settings = Script("plum cakes", "x", "y"), InterviewSettings(hints=1)
    line = log_line(asked, run_protocol(script, [case_of(asked)], settings, seed=0)[0])
    turns, verdicts = map(ast.literal_eval, line.split("###"))
    assert verdicts == [True, False]
    assert [(turn - first, answer) for turn, _, answer in turns] == [
        (0, ("plum cakes", 77, 87)),
        (0, ("rye bread", 63, 72)),
        (1, ("x", None, None)),
        (1, ("Edda Varga", 0, 10)),
    ]
    assert turns[1][1].startswith("Your answer is right")


def test_a_log_is_matched_by_its_questions_and_its_verdicts_are_kept():
    turns = [
        (0, ["Who? Edda", "where was it ?"], ("in Paris ###", 4, 5)),
        (0, "Your answer is right. And?", ("in London", None, None)),
    ]
    others = [conversation(WHO, id="a"), conversation(WHERE, id="b")]
    attempt = {
        "question": "where was it ?",
        "answer": "in Paris ###",
        "start": 4,
        "end": 5,
        "right": True,
    }
    assert read_log(f"{turns}###[True]\n", "log", others) == {
        1: [{"id": "b_q#0", "answer": "in Paris ###", "attempts": [attempt]}]
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("[(0, str(1), ('x', 0, 1))]###[True]", "not a Python literal"),
        ("[(0, 'Where was it?', 'x')]###[True]", "is not a turn"),
        ("[(0, 'Where was it?', ('x', 0, 1))]###[True, False]", "1 questions, but 2 booleans"),
        ("[(0, 'Where was it?', ('x', 0, 1))]", "does not end in ###"),
        ("[(0, 'Why?', ('x', 0, 1))]###[True]", "no dialogue"),
    ],
)
def test_a_bad_log_line_is_named(line, cause):
    with pytest.raises(InputError, match=f"bert.txt, line 2: .*{cause}"):
        read_log(f"\n{line}", "bert.txt", [conversation(WHERE)])


@pytest.mark.parametrize(("start", "end"), [(None, None), (5, 7), (-9, 900)])
def test_offsets_that_do_not_fit_a_predicted_answer_are_found_again(start, end):
    rows = {"bakery_q#0": {"answer": "in London", "start": start, "end": end}}
    transcript = ANSWER.predicted(case_of(conversation(WHERE)), rows, AnswerSettings())
    reply = transcript.rounds[0].attempts[0].reply
    assert (reply.start, reply.end) == (29, 38)


def test_canard_supplies_the_self_contained_questions(cli, workspace, tmp_path):
    workspace.datasets.add("bakery", "qa", [conversation(WHO, SOLD)], Source())
    rewrite = {"History": [], "Question": SOLD[0], "Question_no": 2, "Rewrite": "Edda sold what?"}
    for name in ("bakery", "other"):
        (tmp_path / name).write_text(json.dumps([rewrite | {"QuAC_dialog_id": name}]))
        cli("import", tmp_path / name, "--name", f"canard-{name}")
    run = ("run", "answer", "bakery", "--system", "abstain", "--set")
    cli("export", cli(*run, "rewrites=canard-bakery")["run"], "--out", tmp_path / "out.jsonl")
    assert "Edda sold what?" in (tmp_path / "out.jsonl").read_text()
    for source in ("rewrites=canard-bakery", "rewriter=openai:editor"):
        assert "Set history=predicted" in cli(*run, source, "--set", "history=reference", fails=2)
    always = cli(*run, "rewrites=canard-bakery", "--set", "replace=always")
    assert "history:reference" in always["signature"]
    assert "rewrites none of these questions" in cli(*run, "rewrites=canard-other", fails=2)


class Moody:
    def answer(self, passage, history, question):
        return 7 if "Orrin" in passage else passage.split()[0]


def test_a_users_object_that_fails_on_one_dialogue_loses_only_that_one(cli, workspace, passages):
    system = "py:tests.features.interview.test_exports:Moody"
    reply = cli("run", "interview", "passages", "--system", system, "--limit", 2)
    sizes = [len(each.exchanges) for each in workspace.datasets.items(passages, stop=2)]
    assert (reply["items"], reply["failed"]) == (sum(sizes), sizes[0])
    assert "Return the answer's text" in reply["failures"][0]["error"]
