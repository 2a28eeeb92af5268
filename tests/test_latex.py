"""Every LaTeX table compiles with pdflatex, whatever its systems are called."""

import shutil
import subprocess

import pytest

from coherence import Workbench
from coherence.evaluation import leaderboard
from coherence.evaluation.task import task_named, task_names
from coherence.features.rating import checks, deck, result_views, trust_views, views
from coherence.features.rating.fewer_ratings import fewer_ratings
from coherence.formats import write_table
from coherence.records.rounds import Rating
from coherence.views import leaderboard as boards
from coherence.views.tables import Table, TableRow

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH"),
]

NAMES = ("[a]_b & \\input{x} 5% #1 $^~", "*模型 😀 «Ελληνικά» Жук", "Việt ąð é β−1 “x”")


@pytest.fixture
def compiled(tmp_path):
    def compile_(tables):
        body = "\\clearpage\n".join(table.latex() for table in tables)
        source = "\\documentclass{article}\\usepackage{booktabs,graphicx}\\begin{document}\n"
        # The list reads the captions back, as they were written to the auxiliary file.
        source += f"{body}\\clearpage\\listoftables\\end{{document}}\n"
        (tmp_path / "paper.tex").write_text(source, "utf-8")
        for _ in range(2):
            options = ["-draftmode", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
            done = subprocess.run(["pdflatex", *options], cwd=tmp_path, capture_output=True)
            assert done.returncode == 0, done.stdout.decode(errors="replace")[-2000:]
        log = (tmp_path / "paper.log").read_text(errors="replace")
        assert "Missing character" not in log
        assert (tmp_path / "paper.aux").read_text("utf-8").count("{table}") >= len(tables)

    return compile_


def test_any_text_compiles_in_a_cell_and_in_a_caption(compiled):
    codes = [*range(0x600), *range(0x1E00, 0x2300), 0x4E2D, 0xD800, 0xFEFF, 0x1F600]
    texts = ["".join(map(chr, codes[k : k + 16])) for k in range(0, len(codes), 16)]
    texts += [f"{start} x" for start in "[*(<"]
    tables = [
        Table(" ".join(some[:3]), some[:1] * 2, [TableRow([text, text], {}) for text in some])
        for some in (texts[k : k + 30] for k in range(0, len(texts), 30))
    ]
    long = Table("A caveat about a run. " * 400, ["System"], [])
    assert long.latex().count("A caveat") == 400
    tall = Table("Rows", ["n"], [TableRow([f"row {k}"], {}) for k in range(3000)])
    assert tall.latex().count("row ") == 3000
    compiled([*tables, long, tall, Table("x" * 5000, NAMES, [TableRow(["word " * 2000] * 3, {})])])


def test_the_leaderboards_and_the_papers_figures_compile(workspace, compiled):
    bench, tables = Workbench(), [*map(boards.study_table, leaderboard.reported_studies())]
    demo = {dataset.kind: dataset for dataset in bench.demo_data()}
    for task in map(task_named, task_names()):
        dataset = next(demo[kind] for kind in task.kinds if kind in demo)
        for system, name in zip((task.baselines[0], task.baselines[-1]), NAMES, strict=False):
            bench.rename(bench.run(task.name, dataset.name, system, limit=2).name, name)
        board, metric = leaderboard.leaderboard_of(workspace, task.name, dataset), task.metrics[0]
        tables += [
            boards.leaderboard_table(board, leaderboard.rank_runs(board.runs, metric), metric),
            boards.tests_table(leaderboard.paired_tests(workspace, board.runs, metric), metric),
            boards.figures_table(leaderboard.reported_figures(task.name), task.metrics),
        ]
    compiled(tables)


class Length:
    def score(self, replies):
        return [len(one.reply) / 100 for one in replies]


def test_the_tables_of_rounds_metrics_and_judges_compile(workspace, compiled, tmp_path):
    rows = (
        [f"q{k}", f"Say {k}", "one two", name, f"{name[:9]} " + "one " * (k % 4 + place)]
        for k in range(24)
        for place, name in enumerate(NAMES)
    )
    write_table(["id", "context", "reference", "system", "reply"], rows, tmp_path / "t.csv")
    bench, tables = Workbench(), []
    bench.import_file(tmp_path / "t.csv", "outputs")
    for kind in ("replies", "pairs"):
        made = bench.make_round(["outputs"], kind, kind=kind, contexts=12, aspect="q_1")
        scripted = [
            Rating(token=rater + code, code=code, rater=rater, score=1 + (k + len(rater)) % 3)
            for rater in ("a", "bb")
            for k, code in enumerate(deck.queue(workspace, made, rater))
        ]
        deck.record_ratings(workspace, made, scripted)
        (own,), ratings = bench.round_progress(kind).aspects, bench.save_ratings(kind)
        bench.fewer_ratings(ratings.name, Length())
        (saved,) = fewer_ratings(workspace, ratings).values()
        (check,) = checks.check_judges(workspace, ratings, None).values()
        found, replies = bench.correlate(ratings.name), {r.id: r for r in bench.items(ratings.name)}
        tables += [
            *result_views.round_tables(own).values(),
            *(make(saved) for make in result_views.POWERED_TABLES.values()),
            *(make(found) for make in views.TABLES.values()),
            *(make(found, check, replies) for make in trust_views.TABLES.values()),
        ]
    compiled(tables)
