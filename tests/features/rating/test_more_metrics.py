import numpy as np
import pytest

from coherence.analysis.correlation import correlate
from coherence.records.datasets import Source
from coherence.records.items import RatedReply
from tests.features.rating.conftest import REFERENCE
from tests.sample import write_lines

pytestmark = pytest.mark.slow

MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def scores_only(cli, tmp_path):
    lines = ["system,score", *(f"System {size},{size}" for size in range(1, 6))]
    (tmp_path / "people.csv").write_text("\n".join(lines))
    return cli("import", tmp_path / "people.csv", "--name", "people")["name"]


def test_matched_runs_give_a_score_per_system_its_metrics(cli, replies, scores_only, tmp_path):
    assert cli("correlate", scores_only)["metrics"] == {}
    for size in range(1, 6):
        # The wordier the system, the fewer questions it gets right.
        rows = [{"id": f"q{k}", "loglikelihoods": [-1, -2 * (k >= size)]} for k in range(6)]
        file = write_lines(tmp_path / f"words-{size}", rows)
        cli("score", "select", "questions", "--predictions", file)
    cli("match", scores_only, *(f"System {k}={run}" for k, run in enumerate(replies, 1)))
    found = cli("correlate", scores_only)
    assert "accuracy on questions" not in found["metrics"]
    assert found["metrics"]["rouge_l on questions"]["spearman"] == pytest.approx(1)
    assert found["metrics"]["accuracy_sum on questions"]["spearman"] == pytest.approx(-1)
    assert found["scores"][0]["accuracy_sum on questions"] == pytest.approx(1 / 6)

    cli("match", scores_only, "System 5=")
    note = cli("correlate", scores_only)["metrics"]["accuracy_sum on questions"]["note"]
    assert "only 4 of the 5 systems" in note
    assert "Did you mean 'System" in cli("match", scores_only, f"Sistem 1={replies[0]}", fails=2)


def test_embedding_similarity_sees_a_paraphrase_that_shares_no_word(cli, workspace, tmp_path):
    said = {"paraphrase": "Farewell, until tomorrow!", "other": "The soup needs salt.", "mute": ""}
    rated = [
        RatedReply(
            id=name,
            system=name,
            reply=text,
            references=["Goodbye, see you later."],
            ratings={"overall": [3 - rank]},
        )
        for rank, (name, text) in enumerate(said.items())
    ]
    workspace.datasets.add("rated", "ratings", rated, Source())
    scores = cli("correlate", "rated", "--embedding-model", MINI_LM)["scores"]
    near, far, mute = (row["Embedding similarity (all-MiniLM-L6-v2)"] for row in scores)
    assert near > far + 0.3
    assert mute == 0


def test_a_run_of_generate_measures_similarity_when_it_names_a_model(cli, replies, tmp_path):
    file = write_lines(tmp_path / "same", [{"id": f"q{k}", "reply": REFERENCE} for k in range(6)])
    scored = ("score", "generate", "questions", "--predictions", file)
    assert cli(*scored)["metrics"]["similarity"]["value"] is None
    found = cli(*scored, "--set", f"embedding_model={MINI_LM}")
    assert found["metrics"]["similarity"]["value"] == pytest.approx(1, abs=1e-5)
    assert found["baselines"]["echo"]["similarity"]["value"] < 0.8


def test_more_contexts_are_asked_for_only_where_they_could_settle_it():
    def needed(noise, drift):
        rng = np.random.default_rng(0)
        shifts = rng.normal(0, drift, 30)
        replies = [
            RatedReply(
                id=f"{system}-{context}",
                group=str(context),
                system=str(system),
                ratings={"overall": [system + rng.normal(0, noise)]},
                metrics={"m": system + shifts[system] + rng.normal(0, noise)},
            )
            for system in range(30)
            for context in range(8)
        ]
        return correlate(replies).metrics["m"].contexts_needed

    assert needed(noise=5, drift=0) is None
    assert needed(noise=18, drift=0) > 8
    assert needed(noise=0.1, drift=200) is None
