"""The JSON from which the explorer's script draws. It needs no server to be made."""

from collections.abc import Sequence

from coherence.datasets.subsets import value_texts
from coherence.evaluation.example_filter import answer_numbers
from coherence.evaluation.example_table import Outcome, Row
from coherence.evaluation.groupings import NONE, Grouping, is_number
from coherence.evaluation.slices import measure_rows, measure_slices
from coherence.records.figures import Estimate
from coherence.records.jobs import Json
from coherence.views import numbers
from coherence.views.explorer.examples import Action, Address, Examples
from coherence.views.explorer.exploration import Exploration
from coherence.views.explorer.summaries import search_scope, spot_sentences
from coherence.views.leaderboard import gap_text, short_estimate

MOST_SLICES = 60
_LINE = 160


def table_json(exploration: Exploration) -> Json:
    """Every row, with what sorting and filtering need, except the words to search."""
    table, examples = exploration.table, exploration.examples
    figures = [measure_rows(table.rows, k, table.metrics) for k in range(len(table.systems))]
    defined = [m for m in table.metrics if any(f[m.name].value is not None for f in figures)]
    columns = [g for g in exploration.groupings.values() if g.kind != "mark"]
    own = [grouping.key for grouping in columns if grouping.kind == "column"]

    def headline(found: dict[str, Estimate]) -> Json:
        if not defined:
            return {}
        metric, figure = defined[0], found[defined[0].name]
        full = f"{metric.label}: {short_estimate(figure, metric.is_rate)}, n = {figure.n:,}"
        return {"figure": short_estimate(figure, metric.is_rate), "help": full}

    return {
        "noun": table.noun,
        "dataset": table.dataset.name,
        "datasetId": table.dataset.id,
        "systems": [
            {"key": system.key, "label": system.label, "colour": system.colour} | headline(found)
            for system, found in zip(table.systems, figures, strict=True)
        ],
        "metrics": [
            {"name": metric.name, "label": metric.label, "description": metric.description}
            for metric in defined
        ],
        "errorTypes": dict(table.error_types),
        "flags": dict(table.flags),
        "legend": dict(table.legend),
        "columns": [
            {"key": g.key, "label": g.label, "kind": g.kind, "slices": list(g.slices.items())}
            for g in columns
        ],
        "partColumns": dict(examples.part_columns),
        "drawnBy": examples.drawn_by,
        "narrowedBy": exploration.narrowed_by,
        "rows": [_row(row, own) for row in table.rows],
    }


def _row(row: Row, columns: Sequence[str]) -> Json:
    values = (row.values.get(key) for key in columns)
    answers = zip(row.outcomes, answer_numbers(row), strict=True)
    return {
        "key": row.key,
        "item": row.item,
        "title": row.title[:_LINE],
        "values": [
            value if is_number(value) else ", ".join(sorted(value_texts(value)))[:_LINE] or None
            for value in values
        ],
        "outcomes": [outcome and _outcome(outcome, answer) for outcome, answer in answers],
    }


def _outcome(outcome: Outcome, answer: int | None) -> Json:
    names = ("right", "strip", "errors", "flags", "score", "counted")
    shown = {name: getattr(outcome, name) for name in names}
    return shown | {"glance": outcome.glance[:_LINE], "answer": answer}


def marks_json(exploration: Exploration) -> Json:
    """By item: the acting person's tags and note, other people's, and the task's own marks."""
    name, others = exploration.workspace.actor.name, exploration.examples.other_marks()
    found = {}
    for item in {*exploration.marks, *others}:
        by_author = exploration.marks.get(item, {})
        own = by_author.get(name)
        found[item] = {
            "tags": own.tags if own else [],
            "note": own.note if own else "",
            "others": [{"author": a, **vars(each)} for a, each in by_author.items() if a != name],
            "marks": list(others.get(item, ())),
        }
    return found


def example_json(examples: Examples, key: str, address: Address) -> Json:
    """One example's drawing, and what can be done with it."""
    return {
        "blocks": [block.model_dump() for block in examples.draw(key, address)],
        "actions": list(map(_action, examples.actions(key, address))),
    }


def _action(action: Action) -> Json:
    return vars(action) | {"do": action.do is not None}


def largest_slices(grouping: Grouping) -> list[str]:
    """The names of as many slices as a screen can show, in their own order."""
    return list(grouping.slices)[:MOST_SLICES]


def slices_json(exploration: Exploration, by: str, metric_name: str | None) -> Json:
    """One metric in a column's largest slices."""
    grouping = exploration.grouping(by)
    table, metric = grouping.table, exploration.metrics(grouping, metric_name)[0]
    found, rate = measure_slices(grouping, [metric], largest_slices(grouping)), metric.is_rate
    whole = [measure_rows(table.rows, k, [metric]) for k in range(len(table.systems))]

    def figure(each: dict[str, Estimate]) -> Json:
        estimate = each[metric.name]
        brief = estimate.model_copy(update={"note": None})
        return estimate.model_dump() | {"text": short_estimate(brief, rate)}

    def worst(system: int) -> str | None:
        """The slice that is most surely bad, so not one that a single example makes."""
        figures = {s.name: s.metrics[system][metric.name] for s in found if s.name != NONE}
        ends = {
            name: f.high if metric.higher_is_better else -f.low
            for name, f in figures.items()
            if f.low is not None and f.high is not None
        }
        return min(ends, key=ends.__getitem__) if len(set(ends.values())) > 1 else None

    return {
        "label": grouping.label,
        "noun": "item" if any(row.size != 1 for row in table.rows) else table.noun,
        "metric": {"label": metric.label, "description": metric.description},
        "whole": list(map(figure, whole)),
        "worst": [None if k == grouping.made_by else worst(k) for k in range(len(whole))],
        "leftOut": len(grouping.slices) - len(found),
        "slices": [
            {
                "name": each.name,
                "items": each.items,
                "figures": list(map(figure, each.metrics)),
                "gaps": [
                    {"text": gap_text(gap, rate) if gap.value is not None else "undefined"}
                    | {"p": gap.p, "shownP": numbers.p_value(gap.p), "note": gap.note}
                    for gap in (gaps[metric.name] for gaps in each.differences.values())
                ],
            }
            for each in found
        ],
    }


def weak_spots_json(exploration: Exploration, metric_name: str | None) -> Json:
    """The weak spots in words, each with the filter that lists its examples."""
    search, systems = exploration.weak_spots(metric_name), exploration.table.systems
    return {
        "scope": search_scope(search),
        "spots": [
            dict(zip(("where", "what", "figures"), spot_sentences(spot), strict=True))
            | {"column": spot.grouping.key, "name": spot.name}
            | {"systems": [systems[place].key for place in spot.systems]}
            for spot in search.spots
        ],
    }
