from coherence.evaluation.control import run_now, specify_run
from coherence.ui.cache import map_results
from tests.sample import add_demo_dialogues


def test_a_runs_results_are_read_once_until_they_change(workspace):
    run = run_now(
        workspace, specify_run("reconstruct", add_demo_dialogues(workspace), "random", limit=3)
    )
    read = []

    def note(case, output):
        read.append(case.id)
        return case.id

    first = map_results(workspace, run, note)
    assert map_results(workspace, run, note) == first
    assert list(first) == read
    assert len(read) == 3
    changed = run.model_copy(update={"job": run.job.model_copy(update={"failed": 1})})
    map_results(workspace, changed, note)
    assert len(read) == 6
