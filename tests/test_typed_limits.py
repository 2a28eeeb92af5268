import pytest

from coherence.evaluation.marks import change_marks
from coherence.features.curation import editing
from coherence.features.curation.judging import change_judging
from coherence.features.interview import jobs
from coherence.features.reconstruction.pasted import read_pasted
from coherence.records.errors import InputError
from coherence.report import pins
from coherence.report.exhibits import Exhibit
from tests.sample import judge, make_set, rows_of

HUGE = "word " * 2_000_000


def test_every_typed_text_has_a_limit_and_a_refusal_stores_nothing(workspace):
    curated, talks = make_set(workspace), workspace.datasets.get("talks")
    first = next(workspace.datasets.items(talks)).id
    exhibit = Exhibit(title="A title", blocks=(), runs=())
    pin = pins.add_pin(workspace, exhibit)
    session = jobs.start_session(workspace, "The ferry left at noon.", "overlap")
    before = rows_of(workspace)
    for write in (
        lambda: change_marks(workspace, talks, first, note=HUGE),
        lambda: change_marks(workspace, talks, first, [HUGE]),
        lambda: change_marks(workspace, talks, first, map(str, range(101))),
        lambda: pins.add_pin(workspace, exhibit, HUGE),
        lambda: pins.reword(workspace, pin.id, "title", HUGE),
        lambda: judge(workspace, curated, 0, "c1", "wrong", note=HUGE),
        lambda: judge(workspace, curated, 0, "c1", "wrong", reasons=(HUGE,)),
        lambda: editing.add_candidate(workspace, curated, 0, HUGE, "written", "curator"),
        lambda: change_judging(workspace, curated, {"guidelines": HUGE}),
        lambda: jobs.start_session(workspace, HUGE, "overlap"),
        lambda: jobs.ask_freely(workspace, session, HUGE),
        lambda: read_pasted(f"A: Hello\nB: {HUGE}"),
    ):
        with pytest.raises(InputError, match="the limit is") as refusal:
            write()
        assert len(str(refusal.value)) < 200
    assert rows_of(workspace) == before


def test_a_long_text_from_before_the_limits_does_not_block_other_changes(workspace):
    curated = make_set(workspace)
    with workspace.sets.editing(curated.id) as ledger:
        ledger.set_judging(curated.judging.model_copy(update={"guidelines": HUGE}))
    assert change_judging(workspace, curated, {"ratings": 3}).guidelines == HUGE
