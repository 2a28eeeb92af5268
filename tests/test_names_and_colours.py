"""Systems can be told apart, and a run has one name."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence import Workbench
from coherence.features.interview.charts import Curve, turns_chart
from coherence.features.rating.result_views import intervals_chart
from coherence.records.figures import Estimate
from coherence.views.charts import Bar, Mark, Series, bar_chart, grouped_bars, line_chart
from coherence.views.markup import system_colour, system_colours, system_names
from tests.test_contract import drawn, html_of

FIGURE = Estimate(value=0.5, low=0.4, high=0.6, n=9)


@given(st.lists(st.text(max_size=5), unique=True, max_size=40))
def test_no_two_systems_share_a_colour_and_each_keeps_its_usual_one_if_it_can(names):
    colours = system_colours(names)
    assert len(set(colours.values())) == len(names)
    assert colours == system_colours(names[::-1])
    assert set(map(system_colour, names)) <= set(colours.values())


def test_every_chart_tells_apart_two_runs_of_one_system_and_two_systems_of_one_usual_colour():
    twin = next(n for k in range(99) if system_colour(n := f"s{k}") == system_colour("model"))
    shown = {"model": "model", "model (seed=1)": "model", twin: twin}
    series = [Series(label, system, {"x": Mark(FIGURE, "")}) for label, system in shown.items()]
    charts = (
        grouped_bars(series, ["x"], "", ""),
        line_chart(series, ["x"], "", ""),
        intervals_chart(dict.fromkeys(shown, FIGURE), ""),
    )
    curves = turns_chart([Curve(label, [FIGURE], system) for label, system in shown.items()])
    bars = bar_chart([Bar(label, FIGURE, system) for label, system in shown.items()], "")
    for colours in (
        *([trace.marker.color for trace in chart.data] for chart in charts),
        [trace.line.color for trace in curves.data],
        bars.data[0].marker.color,
        [name.partition("background: ")[2][:7] for name in system_names(shown).values()],
    ):
        assert len(set(colours)) == 3


@pytest.mark.slow
def test_a_renamed_run_has_its_new_name_in_paired_tests_files_and_the_report(cli, tmp_path):
    bench = Workbench()
    bench.demo_data()
    systems = ("turn-taking", "random")
    run, _ = (bench.run("reconstruct", "demo-dialogues", system, limit=4) for system in systems)
    assert "turn-taking" in html_of(drawn("results", view="leaderboard"))
    bench.rename(run.name, "Ours")
    tests = html_of(drawn("results", view="leaderboard")).partition("First minus second")[2]
    tests = tests.partition("</table>")[0]
    assert "Ours" in tests and "turn-taking" not in tests
    cli("leaderboard", "reconstruct", "demo-dialogues", "--out", tmp_path / "table.tex")
    assert "Ours" in (tmp_path / "table.tex").read_text()
    assert "Ours (turn-taking" in bench.report(tmp_path / "report.html").read_text()
