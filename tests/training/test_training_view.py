import subprocess
import sys

import pytest
from streamlit.testing.v1 import AppTest

from coherence.training.control import specify_training, train_now
from tests.training import tiny

pytestmark = pytest.mark.slow


def screen():
    from coherence.store.workspace import Workspace
    from coherence.ui.training_view import training_view

    training_view(Workspace(), "reconstruct")


def form():
    from coherence.store.workspace import Workspace
    from coherence.ui.training_view import training_form

    training_form(Workspace(), ["reconstruct"])


def labelled(widgets, start):
    return next(widget for widget in widgets if widget.label.startswith(start))


def test_the_form_reports_overlap_and_queues_a_training_without_it(workspace):
    tiny.add(workspace, "train", tiny.dialogues())
    test = tiny.add(workspace, "test", tiny.dialogues()[:1])
    app = AppTest.from_function(form, default_timeout=60).run()
    labelled(app.selectbox, "Recipe").select("BERT, token classification")
    assert labelled(app.multiselect, "Will be evaluated").value == [test.id]
    app.run()
    assert labelled(app.checkbox, "Remove the 1 of 4 training items").value
    labelled(app.multiselect, "Settings to vary").select("epochs").run()
    labelled(app.text_input, "Epochs").input("1, 2")
    labelled(app.button, "Start training").click().run()
    (job,) = workspace.jobs.all("train")
    assert (job.spec["test_sets"], job.spec["grid"]) == ([test.id], {"epochs": [1, 2]})


def test_a_finished_training_shows_its_curves_and_can_be_evaluated(workspace, tmp_path):
    data = tiny.add(workspace, "train", tiny.dialogues())
    settings = {"model": str(tiny.bert(tmp_path / "start")), "holdout": 0.5}
    grid = {"labels": ["order", "position"]}
    train_now(
        workspace, specify_training("bert-tokens", data, "mine", settings=settings, grid=grid)
    )
    app = AppTest.from_function(screen, default_timeout=60).run()
    assert len(app.get("plotly_chart")) == 2
    tables = "".join(element.proto.body for element in app.get("html"))
    assert "Labels position" in tables
    assert "turn-taking (baseline)" in tables
    labelled(app.button, "Start the run").click().run()
    assert workspace.jobs.all("run")[0].spec["system"] == "mine"


def test_the_view_and_both_tasks_load_without_torch():
    code = (
        "import sys, coherence.ui.training_view, coherence.features.reconstruction.task;"
        "import coherence.features.entailment.task;"
        "sys.exit('torch' in sys.modules or 'transformers' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
