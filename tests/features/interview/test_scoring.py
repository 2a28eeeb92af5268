import json

import pytest

from coherence import formats
from coherence.analysis.intervals import estimates
from coherence.features.interview.metrics import answer_stats, interview_stats
from coherence.features.interview.records import (
    AnswerAttempt,
    QuestionRound,
    SystemAnswer,
    Transcript,
)
from coherence.features.interview.scoring import score_answer
from coherence.features.interview.settings import AnswerSettings
from coherence.features.interview.task import ANSWER, INTERVIEW, case_of
from tests.features.interview.scripts import NO, WHO, conversation


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("children_stories", (66.1905, 66.0305, 54.5714, 1.0)),
        ("literature", (55.6453, 54.7182, 45.0289, 0.0)),
        ("mid-high_school", (61.1048, 60.5836, 51.0229, 0.0)),
        ("news", (60.0694, 59.6128, 49.6245, 0.0)),
        ("wikipedia", (67.0542, 66.8542, 56.5707, 0.0)),
    ],
)
def test_scores_equal_those_of_the_official_quac_scorer(shared, part, expected):
    folder = shared / "data/cqa"
    predictions = formats.read_predictions(folder / f"predictions_coqa_dev_{part}.json")
    cases = [case_of(each) for each in formats.read(folder / f"coqa_dev_{part}.json").items]
    stats = [ANSWER.stats(c, ANSWER.predicted(c, predictions, AnswerSettings())) for c in cases]
    found = estimates(ANSWER.metrics, stats, [case.cluster for case in cases])
    values = [100 * found[name].value for name in ("f1", "f1_all", "heq_q", "heq_d")]
    assert values == pytest.approx(expected, abs=5e-5)


def test_scores_equal_those_of_the_official_coqa_scorer(shared, cli):
    cli("import", shared / "samples/coqa.json", "--name", "coqa")
    file = shared / "samples/coqa-predictions.json"
    reply = cli("score", "answer", "coqa", "--predictions", file)
    values = [reply["metrics"][name]["value"] for name in ("em", "f1", "human_em", "human_f1")]
    assert reply["items"] == 6
    assert values == pytest.approx([0.5, 0.629, 0.667, 0.871], abs=5e-4)
    assert reply["metrics"]["heq_q"]["value"] is None


@pytest.mark.parametrize(
    ("references", "abstaining", "answering"),
    [(("London", NO), 1.0, 0.0), (("London", "London", NO), 0.0, 1.0)],
)
def test_quac_has_no_answer_when_at_least_half_say_so(references, abstaining, answering):
    asked = conversation(("Where?", *references))
    assert score_answer(asked, asked.exchanges[0], NO).f1 == abstaining
    assert score_answer(asked, asked.exchanges[0], "London").f1 == answering


def test_a_disputed_question_is_left_out_only_when_it_was_answered():
    asked = conversation(("What?", "rye bread", "plum cakes"))
    attempt = AnswerAttempt(question="What?", reply=SystemAnswer(text="rye bread"))
    assert "scored" not in answer_stats(
        asked, Transcript(rounds=[QuestionRound(attempts=[attempt])])
    )
    assert answer_stats(asked, None)["scored"] == 1


def test_the_authors_counts_give_their_qpr_and_pfr():
    def stats(verdicts):
        attempts = [
            AnswerAttempt(question="?", reply=SystemAnswer(text="x"), right=each)
            for each in verdicts
        ]
        return interview_stats(
            conversation(WHO), Transcript(rounds=[QuestionRound(attempts=attempts)])
        )

    rows = [stats([False] * 4)] * 148
    for misses, count in enumerate((435, 129, 27, 9)):
        rows += [stats([False] * misses + [True])] * count
    found = estimates(INTERVIEW.metrics, rows, [str(k % 50) for k in range(len(rows))])
    assert (found["qpr"].value, found["pfr"].value) == pytest.approx((1.350, 0.198), abs=5e-4)


def test_an_answer_that_is_not_text_is_refused_by_name(cli, passages, tmp_path):
    file = tmp_path / "odd.jsonl"
    file.write_text(json.dumps({"id": "orrin-light_q#0", "answer": ["in", "1847"]}))
    message = cli("score", "answer", "passages", "--predictions", file, fails=2)
    assert "odd.jsonl" in message and "'orrin-light_q#0' is not text" in message
